#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/firmware/firmware_description.hpp"
#include "cli/inspect/workload_descriptions.hpp"
#include "formats/flow_files.hpp"
#include "formats/hpcc_config.hpp"
#include "formats/line_reader.hpp"
#include "formats/topology_file.hpp"
#include "results/stored_run.hpp"
#include "scenario/hpcc_import.hpp"
#include "scenario/load.hpp"
#include "scenario/ready.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

Json describe_graph(const fabric::Topology& topology) {
    std::set<Rate> rates;
    for (const fabric::Link& link : topology.links) rates.insert(link.rate);
    Json json{{"gpus", topology.hosts},
              {"gpus_per_server", topology.gpus_per_server},
              {"switches", topology.boxes()},
              {"links", topology.cables()},
              {"link_rates", Json::array()}};
    for (const Rate rate : rates) json["link_rates"].push_back(exact_text(rate));
    if (topology.gpus_per_server > 1) json["nvlink_rate"] = exact_text(topology.nvlink.rate);
    return json;
}

Json describe_scenario(const fs::path& path) {
    const Scenario scenario = load_scenario({.file = path});
    Json json{{"format", "scenario"}, {"name", scenario.name}};
    json.update(describe_graph(scenario.topology()));
    json["firmware"] = scenario.firmware[0]->file().name;
    for (const auto& job : scenario.jobs) json["jobs"].push_back(job->header().kind);
    json["faults"] = scenario.faults.size();
    json["expectations"] = scenario.expectations.size();
    json["warnings"] = scenario.warnings;
    return json;
}

Json describe_config(const fs::path& path) {
    HpccConfig config{path};
    const bool names_topology = config.take("TOPOLOGY_FILE") != nullptr;
    Json json{{"format", names_topology ? "hpcc-config" : "simai-config"}};
    for (const HpccConfig::Entry& entry : config.entries()) json["keys"][entry.key] = join(entry.values, " ");
    // Which keys are used does not depend on the fabric, so a stand-in serves for SimAI's.
    Value star;
    star.set_path("kind", Value{"star"});
    star.set_path("hosts", Value{2});
    star.set_path("link_rate", Value{"100Gbps"});
    try {
        const Imported imported = import_hpcc(path, names_topology ? nullptr : &star);
        json["unused_keys"] = imported.unused_keys;
        json["firmware"] = imported.lacks_firmware ? "none built in: give --firmware" : "dcqcn";
    } catch (const InputError& error) {
        json["cannot_run"] = error.what();
    }
    return json;
}

Json describe_topology(const fs::path& path) {
    const TopologyFile file = read_topology_file(path);
    Json json{{"format", file.is_simai ? "simai-topology" : "hpcc-topology"}};
    json.update(describe_graph(file.topology));
    if (file.is_simai) json["gpu_type"] = file.gpu_type;
    json["surplus_rows"] = file.surplus_rows;
    return json;
}

Json describe_flows(const fs::path& path) {
    const FlowFile file = read_flow_file(path);
    double bytes = 0;
    Time last{};
    for (const Flow& flow : file.flows) {
        bytes += static_cast<double>(flow.size.count());
        last = std::max(last, flow.start);
    }
    return {{"format", "hpcc-flows"},
            {"flows", file.flows.size()},
            {"bytes", bytes},
            {"origin_s", to_seconds(file.origin)},
            {"last_start_s", to_seconds(file.origin + last)},
            {"surplus_rows", file.surplus_rows}};
}

Json describe_node_list(const fs::path& path) {
    LineReader lines{path};
    lines.next();
    return {{"format", "hpcc-trace-list"}, {"nodes", lines.integer(0, "the node count", 0, INT32_MAX)}};
}

Json describe_completion_times(const fs::path& path) {
    LineReader lines{path};
    std::size_t flows = 0;
    double total_ns = 0;
    for (; lines.next(); ++flows) {
        lines.expect_fields(8, 8, "sip dip sport dport bytes start_ns fct_ns ideal_fct_ns");
        total_ns += lines.number(6, "the completion time", 0, 1e18);
    }
    return {{"format", "hpcc-fct"},
            {"flows", flows},
            {"mean_fct_us", total_ns / 1e3 / static_cast<double>(flows)}};
}

Json describe(const fs::path& path) {
    const bool is_pattern = !fs::exists(path) && path.string().find_first_of("*?{") != std::string::npos;
    const Format format = is_pattern ? Format::pcclab_trace : detect_format(path);
    switch (format) {
    case Format::scenario:
        return describe_scenario(path);
    case Format::hpcc_config:
        return describe_config(path);
    case Format::topology:
        return describe_topology(path);
    case Format::flows:
        return describe_flows(path);
    case Format::node_list:
        return describe_node_list(path);
    case Format::completion_times:
        return describe_completion_times(path);
    case Format::size_distribution: {
        const SizeDistribution sizes = read_size_distribution(path);
        return {{"format", "flow-size-cdf"},
                {"points", sizes.points.size()},
                {"mean_bytes", sizes.mean()},
                {"median_bytes", sizes.at(0.5).count()}};
    }
    case Format::firmware_image:
    case Format::firmware_source: {
        Json json{{"format", "firmware"}};
        json.update(describe_firmware(obtain_firmware({fs::absolute(path)})));
        for (Json& algorithm : json["algorithms"]) {
            algorithm = fmt::format("{} in slot {}", algorithm.value("name", ""), algorithm.value("slot", 0));
        }
        return json;
    }
    case Format::result: {
        const StoredRun run = StoredRun::load(path);
        Json json{{"format", "result"}, {"firmware", run.label}};
        for (const char* key : {"name", "backend", "completed", "sim_time_s"}) {
            json[key] = run.summary.value(key, Json{});
        }
        return json;
    }
    case Format::comparison: {
        Json json{{"format", "comparison"}};
        for (const std::string& label : comparison_labels(path)) json["runs"].push_back(label);
        return json;
    }
    case Format::unknown:
        break;
    default:
        return describe_workload_file(path, format);
    }
    throw InputError({path}, "this is in no format that pcclab reads",
                     "give a scenario, firmware or result, HPCC's configuration, topology, flows or size "
                     "distribution, one of SimAI's or AICB's files, a model's config.json, or a trace");
}

std::string plain(const Json& value) {
    return value.is_string() ? value.get<std::string>() : (value.is_null() ? "not given" : value.dump());
}

void print(const Json& description) {
    Table table;
    for (const auto& item : description.items()) {
        if (item.key() == "file" || item.key() == "format" ||
            (item.value().is_structured() && item.value().empty())) {
            continue;
        }
        std::vector<std::string> parts;
        for (const auto& member : item.value().items()) {
            if (item.value().is_object()) {
                table.rows.push_back(
                    {parts.empty() ? item.key() : "", member.key() + ' ' + plain(member.value())});
            }
            parts.push_back(plain(member.value()));
        }
        if (!item.value().is_object()) {
            table.rows.push_back({item.key(), item.value().is_array()
                                                  ? join(parts, item.key() == "warnings" ? "; " : ", ")
                                                  : plain(item.value())});
        }
    }
    fmt::print("{}: {}\n{}", printable(plain(description["file"])), plain(description["format"]),
               table.text(2));
}

struct InspectOptions {
    bool json = false;
    std::vector<std::string> files;
};

int inspect_command(const InspectOptions& options) {
    const auto& [json, files] = options;
    int status = exit_status::done;
    Json all = Json::array();
    for (const std::string& file : files) {
        Json& description = all.emplace_back(Json{{"file", file}, {"format", nullptr}});
        try {
            description.update(describe(scenario_file(file)));
            if (!json) print(description);
        } catch (const InputError& error) {
            // One bad file should not hide what the others are.
            std::fflush(stdout);
            say("error", error.what());
            description["error"] = error.what();
            status = exit_status::bad_input;
        }
    }
    if (json) fmt::print("{}", to_text(files.size() == 1 ? all[0] : all));
    return status;
}

}  // namespace

void add_inspect_command(const Command& program) {
    program.add("inspect", "Say what a file is and what was understood of it", inspect_command,
                [](const Command& command, InspectOptions& options) {
                    command.option("FILE", options.files, "", "Any file or folder that pcclab reads")
                        .scenario()
                        .required();
                });
}

}  // namespace pcclab
