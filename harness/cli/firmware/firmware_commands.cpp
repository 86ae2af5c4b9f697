#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "devtools/firmware_description.hpp"
#include "support/text.hpp"
#include "system/output_file.hpp"
#include "system/table.hpp"
#include "toolchain/elf_preset.hpp"

namespace pcclab {
namespace {

void print_algorithm(const Json& algorithm) {
    fmt::print("\nSlot {}: {} {}", algorithm.value("slot", 0), algorithm.value("name", ""),
               algorithm.value("version", ""));
    fmt::print("{}{}\n", algorithm.value("description", "").empty() ? "" : ", ",
               algorithm.value("description", ""));
    if (algorithm["slot"] == PCCLAB_INTERNAL_SLOT) return;
    Table params{{{"parameter", "default", "range", ""}}};
    for (const Json& parameter : algorithm["params"]) {
        const Json& text = parameter["text"];
        const std::string range = parameter["writable"] == true
                                      ? text.value("min", "") + " to " + text.value("max", "")
                                      : "read-only";
        params.rows.push_back({parameter.value("name", ""), text.value("default", ""), range,
                               parameter.value("description", "")});
    }
    Table counters{{{"counter", ""}}};
    for (const Json& counter : algorithm["counters"]) {
        counters.rows.push_back({counter.value("name", ""), counter.value("description", "")});
    }
    for (const Table* table : {&params, &counters}) {
        if (table->rows.size() > 1) fmt::print("\n{}", table->text(table->rows[0].size()));
    }
}

int firmware_build_command(const ScenarioOptions& options) {
    const ScenarioRequest& request = options.request;
    const FirmwareFile file = obtain_with_notes(firmware_request(request.firmware, request));
    const fs::path target = options.out.empty() ? file.name + ".elf" : options.out;
    write_output(target, file.image->file);
    if (const std::vector<std::string> keys = keys_left_out_of_elf(request.firmware); !keys.empty()) {
        say("warning", fmt::format("an ELF file keeps its preset's nic, switch and firmware.params, so put "
                                   "these in your scenario: {}",
                                   printable(join(keys, ", "))));
    }
    if (options.json) {
        fmt::print("{}", to_text({{"name", file.name}, {"sha256", file.sha256}, {"file", target.string()}}));
    } else {
        fmt::print("{}: {} of code, sha256 {}\n", printable(target.string()),
                   counted(file.image->code_size, "byte"), file.sha256);
    }
    return exit_status::done;
}

int firmware_info_command(const ScenarioOptions& options) {
    const ScenarioRequest& request = options.request;
    const Json info = describe_firmware(obtain_with_notes(firmware_request(request.firmware, request)),
                                        firmware_preset(request.firmware).value_or(""));
    if (options.json) {
        fmt::print("{}", to_text(info));
        return exit_status::done;
    }
    fmt::print("{}: {} bytes of code, {} of memory for each NIC, ABI version {}\nsha256 {}\n{}{}\n",
               info.value("name", ""), with_commas(info.value("code_bytes", 0U)),
               with_commas(info.value("memory_bytes", 0U)), info.value("abi_version", 0),
               info.value("sha256", ""),
               info["notification_point"] == true
                   ? "Answers probes, as a notification point"
                   : "Takes the events " + join(info["events"].get<std::vector<std::string>>(), ", "),
               info["mailbox"] == true ? "; has a mailbox" : "");
    for (const Json& algorithm : info["algorithms"]) print_algorithm(algorithm);
    return exit_status::done;
}

void add_source(const Command& command, ScenarioOptions& options) {
    command.option("SOURCE", options.request.firmware, "", firmware_help()).required();
    add_compiler_options(command, options.request);
}

}  // namespace

FirmwareFile obtain_with_notes(const FirmwareRequest& request) {
    FirmwareFile file = obtain_firmware(request);
    for (const std::string& note : file.notes) say("note", note);
    return file;
}

void add_firmware_commands(const Command& program) {
    const Command group = program.group("firmware", "The firmware author's tools");
    add_firmware_project_commands(group);
    group.add("build", "Compile firmware to an ELF file", firmware_build_command,
              [](const Command& command, ScenarioOptions& options) {
                  add_source(command, options);
                  command.option("-o,--out", options.out, "ELF", "The file to write; by default NAME.elf");
              });
    group.add("info", "List a firmware's parameters and counters", firmware_info_command, add_source);
    add_firmware_replay_command(group);
    add_firmware_profile_command(group);
    add_firmware_stress_command(group);
}

}  // namespace pcclab
