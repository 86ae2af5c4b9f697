#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/console.hpp"
#include "cli/outline.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"

namespace pcclab {
namespace {

struct CommandTree {
    explicit CommandTree(void (*declare)(const Command&)) {
        app.set_version_flag("--version", "pcclab " PCCLAB_VERSION);
        outline.options.push_back({{"--version"}, {}, app.get_version_ptr()->get_description()});
        app.footer(
            "Exit status: 0 done, 1 a check failed, 2 bad input, 3 the firmware faulted, 4 the run stalled, "
            "130 interrupted.");
        declare(Command{app, outline, chosen});
    }

    CommandOutline outline{
        "pcclab", "Runs NIC congestion-control firmware, as RISC-V machine code, in a simulated AI fabric."};
    CLI::App app{outline.about, outline.name};
    std::function<int()> chosen;
};

void warn_of_idle_options(const CLI::App& app, const CommandOutline& outline) {
    const auto is_given = [&](const std::string& name) { return app.count(name) != 0; };
    for (const auto& [option, needed] : outline.dependencies) {
        if (is_given(option) && std::ranges::none_of(needed, is_given))
            say("warning", option + " has no effect without " + join(needed, " or "));
    }
}

}  // namespace

Option Option::required() const {
    option_->required();
    outline_->required = true;
    return *this;
}

Option Option::one_of(const std::vector<std::string>& words) const {
    option_->check(CLI::IsMember(words));
    outline_->choices = words;
    return *this;
}

Option Option::within(int least, int most) const {
    option_->check(CLI::Range(least, most));
    return *this;
}

Option Option::at_least(double least) const {
    option_->check(CLI::Range(least, 1e9).description(""));
    return *this;
}

Option Option::existing_file() const {
    option_->check(CLI::ExistingFile.description(""));
    return *this;
}

Option Option::input() const {
    option_->transform(
        [](const std::string& name) { return name == "-" ? std::string{standard_input} : name; });
    return *this;
}

Option Option::scenario() const {
    outline_->takes_scenario = true;
    return input();
}

Option Option::show_default() const {
    outline_->default_value = option_->capture_default_str()->get_default_str();
    return *this;
}

Command Command::subcommand(const char* name, const char* about) const {
    outline_->commands.push_back({outline_->name + ' ' + name, about});
    return {*app_->add_subcommand(name, about), outline_->commands.back(), *chosen_};
}

/// Records the option in the command's outline. `type` is null for a flag.
Option Command::outlined(CLI::Option& option, const char* type) const {
    OptionOutline& outline = outline_->options.emplace_back();
    for (const std::string& name : option.get_snames()) outline.names.push_back('-' + name);
    for (const std::string& name : option.get_lnames()) outline.names.push_back("--" + name);
    outline.about = option.get_description();
    if (type != nullptr) {
        option.type_name(type);
        outline.has_place = option.get_positional();
        outline.value = outline.has_place ? option.get_name(true) : type;
        outline.repeats = option.get_expected_max() > 1;
    }
    return {option, outline};
}

Command Command::group(const char* name, const char* about) const {
    const Command command = subcommand(name, about);
    command.app_->require_subcommand(1);
    return command;
}

Command Command::add_action(const char* name, const char* about, bool& json,
                            std::function<int()> action) const {
    const Command command = subcommand(name, about);
    const auto run = [command, own = std::move(action)] {
        warn_of_idle_options(*command.app_, *command.outline_);
        return own();
    };
    command.app_->callback([chosen = chosen_, run] { *chosen = run; });
    command.flag("--json", json, "Print one JSON document and nothing else");
    return command;
}

void Command::only_with(const std::vector<std::string>& options,
                        const std::vector<std::string>& needed) const {
    for (const std::string& option : options) outline_->dependencies.push_back({option, needed});
}

void Command::flag(const char* names, bool& value, const std::string& about) const {
    outlined(*app_->add_flag(names, value, about), nullptr);
}

void Command::flag(const char* names, const std::function<void()>& take, const std::string& about) const {
    outlined(*app_->add_flag_callback(names, take, about), nullptr);
}

Option Command::option(const char* names, std::string& value, const char* type,
                       const std::string& about) const {
    return outlined(*app_->add_option(names, value, about), type);
}

Option Command::option(const char* names, int& value, const char* type, const std::string& about) const {
    return outlined(*app_->add_option(names, value, about), type);
}

Option Command::option(const char* names, double& value, const char* type, const std::string& about) const {
    return outlined(*app_->add_option(names, value, about), type);
}

Option Command::option(const char* names, std::vector<std::string>& values, const char* type,
                       const std::string& about) const {
    return outlined(*app_->add_option(names, values, about)->allow_extra_args(*names != '-'), type);
}

Option Command::option(const char* names, const std::function<void(const std::string&)>& take,
                       const char* type, const std::string& about) const {
    return outlined(*app_->add_option_function<std::string>(names, take, about), type);
}

int run_command_line(std::span<char*> words, void (*declare)(const Command&)) {
    const bool json =
        std::ranges::any_of(words, [](const char* word) { return std::string_view{word} == "--json"; });
    return guarded(json, [&] {
        CommandTree program{declare};
        auto& [outline, app, chosen] = program;
        try {
            app.parse(static_cast<int>(words.size()), words.data());
        } catch (const CLI::Success& request) {
            return app.exit(request);
        } catch (const CLI::ParseError& error) {
            throw InputError({}, error.what(), "add --help to see the commands and options");
        }
        if (chosen) return chosen();
        std::fputs(app.help().c_str(), stderr);
        return exit_status::bad_input;
    });
}

std::string complaint_of_command_line(const std::vector<std::string>& words,
                                      void (*declare)(const Command&)) {
    try {
        // CLI11 takes the words in reverse order, and without the program's name.
        CommandTree{declare}.app.parse(std::vector<std::string>{words.rbegin(), words.rend() - 1});
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() != 0) return error.what();
    }
    return {};
}

CommandOutline outline_of(void (*declare)(const Command&)) {
    return CommandTree{declare}.outline;
}

const char* program_version() {
    return PCCLAB_VERSION;
}

}  // namespace pcclab
