// What has been declared of the command line. The manual page and the shells' completion are made from it.
#pragma once

#include <list>
#include <string>
#include <vector>

namespace pcclab {

struct OptionOutline {
    bool is_positional() const { return names.empty(); }
    bool takes_value() const { return !value.empty(); }

    /// With their dashes.
    std::vector<std::string> names;
    /// What stands for the value in the help. Empty for a flag.
    std::string value;
    std::string about;
    /// The value may also be given by its place, without a name.
    bool has_place = false;
    bool repeats = false;
    bool required = false;
    bool takes_scenario = false;
    std::vector<std::string> choices;
    std::string default_value;
};

struct CommandOutline {
    /// With the words before it, as in "pcclab firmware new".
    std::string name;
    std::string about;
    std::list<OptionOutline> options;
    std::list<CommandOutline> commands;
};

/// The program and all commands under it, each before its own.
std::vector<const CommandOutline*> all_commands(const CommandOutline& program);

}  // namespace pcclab
