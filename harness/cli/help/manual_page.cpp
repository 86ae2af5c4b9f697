#include "cli/help/manual_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/command.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

/// Escapes text so that roff prints it as it is, and it can be pasted into a shell.
std::string roff(std::string_view text) {
    static const std::map<char, std::string> escapes{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"},
                                                     {'`', "\\(ga"}, {'~', "\\(ti"}, {'^', "\\(ha"},
                                                     {'\n', " "}};
    std::string result = text.starts_with('.') ? "\\&" : "";
    for (const char c : text) result += escapes.contains(c) ? escapes.at(c) : std::string{c};
    return result;
}

std::string usage_of(const CommandOutline& command) {
    std::string text = fmt::format("\\fB{}\\fR [\\fIOPTION\\fR...]", roff(command.name));
    for (const OptionOutline& option : command.options) {
        if (!option.has_place) continue;
        const std::string word = fmt::format("\\fI{}\\fR{}", roff(option.value), option.repeats ? "..." : "");
        text += option.required ? ' ' + word : " [" + word + ']';
    }
    return text;
}

std::string entry_of(const OptionOutline& option) {
    std::vector<std::string> heading;
    if (!option.is_positional()) heading.push_back("\\fB" + roff(join(option.names, ", ")) + "\\fR");
    if (option.takes_value()) heading.push_back("\\fI" + roff(option.value) + "\\fR");
    std::string about = option.about + '.';
    if (!option.choices.empty()) about += " One of " + join(option.choices, ", ") + '.';
    if (!option.default_value.empty()) about += " By default " + option.default_value + '.';
    if (option.repeats && !option.is_positional()) about += " May be repeated.";
    if (option.required && !option.is_positional()) about += " Required.";
    return fmt::format(".TP\n{}\n{}\n", join(heading, " "), roff(about));
}

/// Options that an earlier command has in the same words are only named.
std::string section_of(const CommandOutline& command, std::map<std::string, std::string>& first_users) {
    std::string text =
        fmt::format(".SS {}\n{}\n.PP\n{}.\n", roff(command.name), usage_of(command), roff(command.about));
    std::map<std::string, std::vector<std::string>> shared;
    for (const OptionOutline& option : command.options) {
        if (option.names == std::vector<std::string>{"--json"}) continue;
        const std::string entry = entry_of(option);
        const auto [first, is_new] = first_users.emplace(entry, command.name);
        if (is_new || option.has_place) {
            text += entry;
        } else {
            shared[first->second].push_back("\\fB" + roff(option.names.back()) + "\\fR");
        }
    }
    for (const auto& [user, names] : shared)
        text += fmt::format(".PP\nAs for \\fB{}\\fR: {}.\n", roff(user), join(names, ", "));
    return text;
}

}  // namespace

std::string manual_page(const CommandOutline& program) {
    std::string commands;
    std::map<std::string, std::string> first_users;
    for (const CommandOutline* command : all_commands(program)) {
        if (command->commands.empty()) commands += section_of(*command, first_users);
    }
    return fmt::format(fmt::runtime(find_embedded("packaging/pcclab.1.in").value()),
                       fmt::arg("version", program_version()), fmt::arg("commands", trim(commands)));
}

}  // namespace pcclab
