// Declaring commands and options. CLI11 does the parsing, and only command.cpp pays for compiling it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace pcclab {

struct CommandOutline;
struct OptionOutline;

class Option {
public:
    Option(CLI::Option& option, OptionOutline& outline) : option_(&option), outline_(&outline) {}

    Option required() const;
    Option one_of(const std::vector<std::string>& words) const;
    Option within(int least, int most) const;
    Option at_least(double least) const;
    Option existing_file() const;
    /// Makes "-" stand for standard input.
    Option input() const;
    /// Does the same, and makes shell completion offer the ready scenarios' names.
    Option scenario() const;
    /// Makes the help show the variable's present value as the default.
    Option show_default() const;

private:
    CLI::Option* option_;
    OptionOutline* outline_;
};

/// `names` are like "-o,--out", or "FILE" for a positional argument. `type` stands for the value in the help.
class Command {
public:
    Command(CLI::App& app, CommandOutline& outline, std::function<int()>& chosen)
        : app_(&app), outline_(&outline), chosen_(&chosen) {}

    /// Returns what has been declared under this command so far.
    const CommandOutline& outline() const { return *outline_; }

    /// Adds a command that only holds others.
    Command group(const char* name, const char* about) const;

    /// `Options` has a `bool json`, which --json sets. `declare` binds its other members to options, and
    /// `action` returns the exit status or throws what guarded() turns into one.
    template <class Options>
    void add(const char* name, const char* about, int (*action)(const Options&),
             const std::type_identity_t<std::function<void(const Command&, Options&)>>& declare) const {
        const auto options = std::make_shared<Options>();
        declare(add_action(name, about, options->json, [action, options] { return action(*options); }),
                *options);
    }

    void flag(const char* names, bool& value, const std::string& about) const;
    /// Calls `take`, if the flag is given.
    void flag(const char* names, const std::function<void()>& take, const std::string& about) const;
    Option option(const char* names, std::string& value, const char* type, const std::string& about) const;
    Option option(const char* names, int& value, const char* type, const std::string& about) const;
    Option option(const char* names, double& value, const char* type, const std::string& about) const;
    /// Each use of a named option takes one value, so that a file name may follow it.
    Option option(const char* names, std::vector<std::string>& values, const char* type,
                  const std::string& about) const;
    /// Calls `take` with the value, if the option is given.
    Option option(const char* names, const std::function<void(const std::string&)>& take, const char* type,
                  const std::string& about) const;

    /// Makes the command warn if one of `options` is given with none of `needed`, since it then does nothing.
    void only_with(const std::vector<std::string>& options, const std::vector<std::string>& needed) const;

private:
    Command add_action(const char* name, const char* about, bool& json, std::function<int()> action) const;
    Command subcommand(const char* name, const char* about) const;
    Option outlined(CLI::Option& option, const char* type) const;

    CLI::App* app_;
    CommandOutline* outline_;
    std::function<int()>* chosen_;
};

/// Parses the words against what `declare` adds to the program, runs the command, and returns its status.
int run_command_line(std::span<char*> words, void (*declare)(const Command&));
/// Only parses the words. Returns the error message, which is empty if they would be accepted.
std::string complaint_of_command_line(const std::vector<std::string>& words, void (*declare)(const Command&));
CommandOutline outline_of(void (*declare)(const Command&));

const char* program_version();

}  // namespace pcclab
