#include "cli/help/completion.hpp"

#include <algorithm>

#include "scenario/ready.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {
namespace {

std::string last_word(const CommandOutline& command) {
    return command.name.substr(command.name.rfind(' ') + 1);
}

const OptionOutline* option_named(const CommandOutline& command, std::string_view name) {
    for (const OptionOutline& option : command.options) {
        if (std::ranges::count(option.names, name) != 0) return &option;
    }
    return nullptr;
}

const OptionOutline* option_at(const CommandOutline& command, std::size_t place) {
    for (const OptionOutline& option : command.options) {
        if (option.has_place && (option.repeats || place-- == 0)) return &option;
    }
    return nullptr;
}

Completion values_of(const OptionOutline* option) {
    if (option == nullptr) return {};
    if (!option->choices.empty()) return {option->choices};
    if (option->value == "SOURCE") return {builtin_firmware_names(), true};
    Completion values{.files = option->has_place || option->value == "FILE" || option->value == "DIR"};
    if (option->takes_scenario) {
        for (const ReadyScenario& scenario : ready_scenarios()) values.words.push_back(scenario.name);
    }
    return values;
}

/// The command and the argument that the words so far have reached.
struct ParseState {
    void pass(const std::string& word) {
        const auto inner = std::ranges::find(command->commands, word, last_word);
        if (awaited != nullptr) {
            awaited = nullptr;
        } else if (word == "--") {
            options_ended = true;
        } else if (word.starts_with('-') && word != "-" && !options_ended) {
            const OptionOutline* option = option_named(*command, word);
            if (option != nullptr && option->takes_value()) awaited = option;
        } else if (inner != command->commands.end()) {
            command = &*inner;
        } else {
            ++place;
        }
    }

    const CommandOutline* command;
    /// The option whose value comes next.
    const OptionOutline* awaited = nullptr;
    std::size_t place = 0;
    bool options_ended = false;
};

Completion candidates(const ParseState& position, const std::string& typed) {
    const CommandOutline& command = *position.command;
    if (position.awaited != nullptr) return values_of(position.awaited);
    Completion all;
    if (!typed.starts_with('-') || position.options_ended) {
        all = values_of(option_at(command, position.place));
        for (const CommandOutline& inner : command.commands) all.words.push_back(last_word(inner));
    } else if (const std::size_t equals = typed.find('='); equals != std::string::npos) {
        all = values_of(option_named(command, typed.substr(0, equals)));
        for (std::string& word : all.words) word.insert(0, typed, 0, equals + 1);
    } else {
        all.words = {"--help"};
        for (const OptionOutline& option : command.options)
            all.words.insert(all.words.end(), option.names.begin(), option.names.end());
    }
    return all;
}

}  // namespace

Completion complete(const CommandOutline& program, std::span<const std::string> words) {
    const std::string typed = words.empty() ? "" : words.back();
    ParseState position{&program};
    for (std::size_t i = 0; i + 1 < words.size(); ++i) position.pass(words[i]);
    Completion completion = candidates(position, typed);
    std::erase_if(completion.words, [&](const std::string& word) { return !word.starts_with(typed); });
    return completion;
}

}  // namespace pcclab
