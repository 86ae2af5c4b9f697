#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "devtools/project_files.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

int list_files(const ScenarioOptions& options, const fs::path& folder, const std::vector<std::string>& names,
               const std::string& next) {
    if (options.json) {
        fmt::print("{}",
                   to_text({{"folder", fs::absolute(folder).lexically_normal().string()}, {"files", names}}));
    } else {
        fmt::print("{}", printable(fmt::format("Wrote in {}:\n  {}\n\n{}\n", folder.string(),
                                               join(names, "\n  "), next)));
    }
    return exit_status::done;
}

struct NewOptions : ScenarioOptions {
    bool has_window = false;
};

int new_command(const NewOptions& options) {
    const fs::path folder = options.out;
    return list_files(options, folder,
                      write_starter(folder, fs::read_symlink("/proc/self/exe"), options.has_window),
                      fmt::format("Edit main.c, and try it:\n  pcclab run {}\n  make -C {} test",
                                  shell_word((folder / "scenario.toml").string()), shell_word(options.out)));
}

int export_command(const ScenarioOptions& options) {
    const ScenarioRequest& request = options.request;
    const Scenario scenario = load_with_default_scenario(request);
    const FirmwareChoice& choice = *scenario.firmware[0];
    const fs::path folder = options.out.empty() ? choice.file().name + "-doca" : options.out;
    return list_files(options, folder,
                      write_export(folder, firmware_request(request.firmware, request), choice),
                      "Its README.md says how to carry it to a BlueField-3, where it has never been tried.");
}

}  // namespace

void add_firmware_project_commands(const Command& group) {
    group.add("new", "Write a small working algorithm, with a scenario and a unit test", new_command,
              [](const Command& command, NewOptions& options) {
                  command.option("DIR", options.out, "", "A new or empty folder").required();
                  command.flag("--window", options.has_window,
                               "One that sets a window and chooses paths, on the UET transport");
              });
    group.add("export", "Lay firmware out as the device part of a DOCA PCC project", export_command,
              [](const Command& command, ScenarioOptions& options) {
                  command
                      .option("SOURCE", options.request.firmware, "",
                              "A built-in firmware, a folder of sources or a .c file")
                      .required();
                  command.option("DIR,-o,--out", options.out, "DIR",
                                 "A new or empty folder; by default NAME-doca");
                  add_compiler_options(command, options.request);
              });
}

}  // namespace pcclab
