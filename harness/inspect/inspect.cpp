// A format describes its own files. The exceptions are here: the formats that take a scenario, firmware or a
// result to understand, which formats/ may not use.
#include "inspect/inspect.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "devtools/firmware_description.hpp"
#include "formats/fabrics/hpcc_config.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/format_table.hpp"
#include "formats/own_formats.hpp"
#include "formats/traces/trace_input.hpp"
#include "results/stored_run.hpp"
#include "scenario/hpcc_import.hpp"
#include "scenario/load.hpp"
#include "scenario/ready.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

Json describe_scenario(const fs::path& path) {
    const Scenario scenario = load_scenario({.file = path});
    Json json{{"name", scenario.name}};
    json.update(describe_fabric_size(scenario.topology()));
    json["firmware"] = scenario.firmware[0]->file().name;
    for (const auto& job : scenario.jobs) json["jobs"].push_back(job->header().kind);
    json["faults"] = scenario.faults.size();
    json["expectations"] = scenario.expectations.size();
    json["warnings"] = scenario.warnings;
    return json;
}

Json describe_hpcc_config(const fs::path& path) {
    const HpccConfig config{path};
    const bool names_topology = config.has("TOPOLOGY_FILE");
    Json json = Json::object();
    if (!names_topology) json["format"] = "simai-config";
    for (const HpccConfig::Entry& entry : config.entries()) json["keys"][entry.key] = join(entry.values, " ");
    json["firmware"] = hpcc_firmware(path).value_or("none built in: give --firmware");
    // SimAI's names no fabric. Two hosts with no switch stand in, since they ask nothing of the ECN maps.
    Value pair;
    pair.set_path("kind", Value{"torus"});
    pair.set_path("dimensions.0", Value{2});
    try {
        const HpccImport imported = import_hpcc(path, names_topology ? nullptr : &pair);
        json["unused_keys"] = imported.unused_keys;
        if (!imported.notes.empty()) json["notes"] = imported.notes;
        if (!imported.warnings.empty()) json["warnings"] = imported.warnings;
    } catch (const InputError& error) {
        json["cannot_run"] = error.what();
    }
    return json;
}

Json describe_firmware_file(const fs::path& path) {
    Json json = describe_firmware(obtain_firmware({fs::absolute(path)}));
    for (Json& algorithm : json["algorithms"])
        algorithm = fmt::format("{} in slot {}", algorithm.value("name", ""), algorithm.value("slot", 0));
    return json;
}

Json describe_result(const fs::path& path) {
    const StoredRun run = StoredRun::load(path);
    Json json{{"firmware", run.label}};
    for (const char* key : {"name", "backend", "completed", "sim_time_s"})
        json[key] = run.summary.value(key, Json{});
    return json;
}

Json describe_comparison(const fs::path& path) {
    Json json = Json::object();
    for (const ComparedRun& run : comparison_runs(path)) json["runs"].push_back(run.label);
    return json;
}

struct FormatDescriber {
    const FileFormat* format;
    Json (*describe)(const fs::path&);
};

constexpr std::array<FormatDescriber, 5> format_describers{
    {{&scenario_file_format, describe_scenario},
     {&hpcc_config_format, describe_hpcc_config},
     {&firmware_format, describe_firmware_file},
     {&result_folder_format, describe_result},
     {&comparison_folder_format, describe_comparison}}};

Json describe_as(const FileFormat& format, const fs::path& path, bool is_given) {
    if (format.describe != nullptr) return format.describe(path);
    if (format.read_trace != nullptr)
        return describe_trace(read_trace_files(path, {}, is_given ? &format : nullptr));
    for (const FormatDescriber& row : format_describers) {
        if (*row.format == format) return row.describe(path);
    }
    if (archive_members(path))
        throw InputError({path}, "this archive holds no trace", "unpack it, and inspect its files");
    // A file that is over the limit is told so, whatever it is.
    const ByteStream within_limit{path, largest_input};
    throw InputError({path}, "this is in no format that pcclab reads",
                     "say what it is with --format, or give " +
                         format_titles([](const FileFormat& /*any*/) { return true; }));
}

}  // namespace

Json inspect(const std::string& name, const std::string& format_name) {
    const fs::path path = scenario_file(name);
    const bool is_pattern = !fs::exists(path) && path.string().find_first_of("*?{") != std::string::npos;
    const bool is_given = !format_name.empty();
    if (is_pattern && !is_given) return describe_trace(read_trace_files(path));
    const FileFormat& format = is_given ? format_named(format_name, {"--format"}) : detect_format(path);
    Json json{{"format", format.name}};
    json.update(describe_as(format, path, is_given));
    return json;
}

}  // namespace pcclab
