#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "scenario/ready.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

struct ReadyOptions {
    bool json = false;
    std::string name;
    std::string folder = ".";
};

int list_ready_command(const ReadyOptions& options) {
    Json list = Json::array();
    Table table{{{"name", "about"}}};
    for (const ReadyScenario& scenario : ready_scenarios()) {
        list.push_back({{"name", scenario.name}, {"about", scenario.about}});
        table.rows.push_back({scenario.name, scenario.about});
    }
    fmt::print("{}", options.json ? to_text({{"scenarios", list}}) : table.text(2));
    return exit_status::done;
}

int copy_ready_command(const ReadyOptions& options) {
    const std::vector<fs::path> paths = copy_out(ready_scenario(options.name), options.folder);
    const std::vector<std::string> files{paths.begin(), paths.end()};
    fmt::print("{}", options.json
                         ? to_text({{"scenario", files[0]}, {"files", files}})
                         : printable(fmt::format("Wrote {}\n\nEdit it, and try it:\n  pcclab run {}\n",
                                                 join(files, ", "), shell_word(files[0]))));
    return exit_status::done;
}

}  // namespace

void add_scenario_commands(const Command& program) {
    const Command group = program.group("scenario", "The ready scenarios, which any command takes by name");
    group.add("list", "Name the ready scenarios", list_ready_command,
              [](const Command& /*command*/, ReadyOptions& /*options*/) {});
    group.add("copy", "Write a ready scenario, and the files that it names, to be edited", copy_ready_command,
              [](const Command& command, ReadyOptions& options) {
                  command.option("NAME", options.name, "", "A ready scenario").scenario().required();
                  command.option("DIR", options.folder, "", "Where to write; by default here");
              });
}

}  // namespace pcclab
