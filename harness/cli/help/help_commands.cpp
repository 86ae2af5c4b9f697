#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/help/completion.hpp"
#include "cli/help/manual_page.hpp"

namespace pcclab {
namespace {

struct HelpOptions {
    bool json = false;
    /// The outline is complete by the time that a command runs.
    const CommandOutline* program = nullptr;
    std::vector<std::string> words;
};

int manual_command(const HelpOptions& options) {
    const std::string page = manual_page(*options.program);
    fmt::print("{}", options.json ? to_text({{"roff", page}}) : page);
    return exit_status::done;
}

int complete_command(const HelpOptions& options) {
    const auto [words, files] = complete(*options.program, options.words);
    if (options.json) {
        fmt::print("{}", to_text({{"files", files}, {"words", words}}));
        return exit_status::done;
    }
    fmt::print("{}\n", files ? "files" : "no files");
    for (const std::string& word : words) fmt::print("{}\n", word);
    return exit_status::done;
}

}  // namespace

void add_help_commands(const Command& program) {
    program.add(
        "manual", "Print the manual page, which `man -l -` shows", manual_command,
        [&](const Command& /*command*/, HelpOptions& options) { options.program = &program.outline(); });
    program.add("complete",
                "For the shells: print whether a file could end a command line, then what else could",
                complete_command, [&](const Command& command, HelpOptions& options) {
                    options.program = &program.outline();
                    command.option("WORD", options.words, "",
                                   "After --, the words that follow pcclab, up to the one being typed");
                });
}

}  // namespace pcclab
