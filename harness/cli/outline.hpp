// What has been declared of the command line. The manual page and the shells' completion are made from it.
#pragma once

#include <list>
#include <string>
#include <vector>

namespace pcclab {

struct OptionOutline {
    bool is_positional() const { return names.empty(); }
    bool takes_value() const { return !value.empty(); }

    /// The option's names, with their dashes. A positional argument has none.
    std::vector<std::string> names;
    /// What stands for the value in the help. It is empty for a flag.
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

/// Says that an option does nothing unless one of some others is given.
struct OptionDependency {
    std::string option;
    std::vector<std::string> needed;
};

struct CommandOutline {
    /// The command's name with the words before it, as in "pcclab firmware new".
    std::string name;
    std::string about;
    std::list<OptionOutline> options;
    std::list<CommandOutline> commands;
    std::vector<OptionDependency> dependencies;
};

/// Returns the program and all commands under it, each followed by its own subcommands.
std::vector<const CommandOutline*> all_commands(const CommandOutline& program);

}  // namespace pcclab
