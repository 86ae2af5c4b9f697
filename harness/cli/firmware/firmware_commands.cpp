#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/firmware/firmware_description.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "document/toml_text.hpp"
#include "scenario/parameters.hpp"
#include "scenario/rtt_parameters.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/table.hpp"
#include "toolchain/elf_preset.hpp"

namespace pcclab {
namespace {

Json describe_algorithm(std::uint32_t slot, const cores::Algorithm& algorithm, const Value* preset) {
    Json json{{"slot", slot},
              {"name", algorithm.description.name},
              {"description", algorithm.description.text},
              {"id", algorithm.id},
              {"version", fmt::format("{}.{}", algorithm.major_version, algorithm.minor_version)},
              {"params", Json::array()},
              {"counters", Json::array()}};
    for (const cores::Parameter& parameter : algorithm.parameters) {
        const cores::Description& about = parameter.description;
        const Value* chosen = preset != nullptr ? preset->find(about.name) : nullptr;
        const bool follows_fabric = chosen != nullptr && counts_round_trips(*chosen);
        const std::uint32_t initial = chosen != nullptr && !follows_fabric
                                          ? parameter_word(parameter, *chosen, about.name)
                                          : parameter.initial;
        json["params"].push_back({{"name", about.name},
                                  {"description", about.text},
                                  {"unit", about.unit},
                                  {"writable", parameter.writable},
                                  {"default", initial},
                                  {"min", parameter.min},
                                  {"max", parameter.max},
                                  {"text",
                                   {{"default", follows_fabric ? printable(*chosen->as<std::string>())
                                                               : parameter_text(parameter, initial)},
                                    {"min", parameter_text(parameter, parameter.min)},
                                    {"max", parameter_text(parameter, parameter.max)}}}});
    }
    for (const cores::Description& counter : algorithm.counters) {
        json["counters"].push_back({{"name", counter.name}, {"description", counter.text}});
    }
    return json;
}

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

}  // namespace

FirmwareFile obtain_aloud(const std::string& source, const ScenarioRequest& request,
                          std::optional<Role> role) {
    FirmwareFile file = obtain_firmware(
        {source, {}, {}, {request.includes.begin(), request.includes.end()}, request.defines, false, role});
    for (const std::string& note : file.notes) say("note", note);
    return file;
}

Scenario load_with_default_scenario(ScenarioRequest request) {
    const TemporaryFolder folder;
    if (request.file.empty() && request.workload.empty()) {
        request.file = fs::path{request.firmware} / "scenario.toml";
        if (request.firmware.empty() || builtin_preset(request.firmware) || !fs::exists(request.file)) {
            request.file = folder.path() / "incast.toml";
            write_file(request.file, find_embedded("traces/suite/incast.toml").value());
        }
    }
    return load_scenario(request);
}

std::vector<std::string> say_firmware_warnings(std::span<const cores::FirmwareWarning> raised_warnings) {
    std::vector<std::string> texts;
    for (const cores::ExplainedWarning& warning : cores::explain(raised_warnings))
        say("warning", texts.emplace_back(warning.text));
    return texts;
}

Json describe_firmware(const FirmwareFile& file, std::string_view preset) {
    const cores::Image& image = *file.image;
    const cores::Firmware firmware{file.image, std::array{400_Gbps}};
    Json json{{"name", file.name},
              {"sha256", file.sha256},
              {"abi_version", image.header.version},
              {"code_bytes", image.code_size},
              {"memory_bytes", image.ram.size()},
              {"events", Json::array()},
              {"algorithms", Json::array()},
              {"notification_point", image.is_notification_point()},
              {"mailbox", image.header.mailbox_handle != 0},
              {"histograms", Json::array()}};
    for (const cores::Histogram& histogram : firmware.histograms())
        json["histograms"].push_back({{"description", histogram.description}, {"edges", histogram.edges}});
    for (const cores::EventType type : cores::event_types) {
        if (firmware.takes(type) && !image.is_notification_point()) json["events"].push_back(name_of(type));
    }
    const Value fragment = parse_toml(preset, file.name);
    const Value* params =
        fragment.find("firmware") != nullptr ? fragment.find("firmware")->find("params") : nullptr;
    for (const auto& entry : firmware.catalog().slots) {
        json["algorithms"].push_back(describe_algorithm(entry.first, *firmware.catalog().in_slot(entry.first),
                                                        entry.first == 0 ? params : nullptr));
    }
    return json;
}

namespace {

int firmware_build_command(const ScenarioOptions& options) {
    const ScenarioRequest& request = options.request;
    const FirmwareFile file = obtain_aloud(request.firmware, request);
    const fs::path target = options.out.empty() ? file.name + ".elf" : options.out;
    if (fs::exists(target) && !fs::is_character_file(target) && !fs::is_empty(target) &&
        !read_file(target).starts_with("\177ELF")) {
        throw InputError({target}, "this file exists and is not an ELF file", "give -o another name");
    }
    write_file(target, file.image->file);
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
    const Json info = describe_firmware(obtain_aloud(request.firmware, request),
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
