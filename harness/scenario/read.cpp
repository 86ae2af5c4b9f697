#include "scenario/read.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/simai/busbw.hpp"
#include "scenario/core_keys.hpp"
#include "scenario/gpu_keys.hpp"
#include "scenario/keys.hpp"
#include "scenario/nccl_keys.hpp"
#include "scenario/selection.hpp"
#include "scenario/transport_keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

void read_expectations(Section keys, Scenario& scenario) {
    for (const Value& entry : keys.members()) {
        const std::string& metric = entry.key;
        if (entry.as<Value::Table>() == nullptr || entry.children.empty()) {
            throw InputError(entry.origin, fmt::format("expect.{} has no limits", printable(metric)),
                             "write { min = 1 }, { max = 1 } or both");
        }
        Section limits{&entry, keys.resolved().put(metric, Value{}), "expect." + metric, {}};
        const Expectation expectation{metric, limits.find<double>("min"), limits.find<double>("max"),
                                      entry.origin};
        limits.finish();
        if (expectation.max && expectation.min > expectation.max) {
            limits.fail("min", "is above max", "swap them");
        }
        scenario.expectations.push_back(expectation);
    }
}

std::string read_output_name(Section& keys, std::string_view key, const Scenario& scenario) {
    const std::optional<std::string> name = keys.find<std::string>(key);
    if (!name) return {};
    const fs::path path = fs::path{*name}.lexically_normal();
    const bool escapes = path.is_absolute() || path.filename().empty() || path.filename() == "." ||
                         path.string().starts_with("..") || *name != printable(*name) ||
                         name->find('\n') != std::string::npos;
    const std::string top = escapes ? "" : path.begin()->string();
    const bool taken = top.starts_with("firmware") || top == "inputs" || top == "checkpoints" ||
                       top.starts_with('.') || path == scenario.hpcc.fct || path == scenario.hpcc.pfc ||
                       std::ranges::find(result_file_names, top) != result_file_names.end();
    if (escapes || taken) {
        keys.fail(key, "is " + in_quotes(*name), "give a file name of its own, inside the result folder");
    }
    return path;
}

void read_hpcc_outputs(Section keys, Scenario& scenario) {
    HpccOutputs& outputs = scenario.hpcc;
    outputs.fct = read_output_name(keys, "fct_file", scenario);
    outputs.pfc = read_output_name(keys, "pfc_file", scenario);
    outputs.qlen = read_output_name(keys, "qlen_file", scenario);
    keys.update("origin", outputs.origin, any_time);
    keys.update("qlen_from", outputs.qlen_from, any_time);
    outputs.qlen_until = keys.get("qlen_until", outputs.qlen_from + 100ms, any_time);
    keys.finish();
}

void read_plot(Section keys, Scenario& scenario) {
    constexpr std::size_t most_ports = 64;
    const auto recorded_texts = [&](std::string_view key) {
        std::vector<std::string> texts = keys.texts(key);
        if (const Value* given = keys.take(key)) keys.resolved().put(std::string{key}, *given);
        return texts;
    };
    const auto plot =
        std::make_shared<PlotChoice>(PlotChoice{{recorded_texts("flows"), scenario, keys.origin("flows")}});
    for (const std::string& name : recorded_texts("ports")) {
        for (const fabric::PortId port : ports_named(name, *scenario.wiring, keys.origin("ports"))) {
            if (std::ranges::count(plot->ports, port) == 0) plot->ports.push_back(port);
        }
        if (plot->ports.size() > most_ports)
            keys.fail("ports", fmt::format("names more than {} ports", most_ports), "choose fewer");
    }
    keys.finish();
    scenario.plot = plot;
}

void read_nccl_table(const Section& keys, Scenario& scenario) {
    const UnusedNcclVariables unused = read_nccl(keys, scenario.nccl);
    if (!unused.harmless.empty())
        scenario.notes.push_back(
            fmt::format("the traffic does not depend on {}", join(unused.harmless, ", ")));
    if (!unused.unmodelled.empty()) {
        scenario.warnings.push_back(fmt::format("{}: the run does not model {}, so there is no effect",
                                                keys.origin().text(), join(unused.unmodelled, ", ")));
    }
}

/// A table of bus bandwidths makes the back end that takes one the default.
void read_backend(Section& top, Scenario& scenario) {
    const Backend& for_bandwidths = *std::ranges::find_if(backends(), &Backend::takes_bus_bandwidths);
    if (top.take("busbw") != nullptr) {
        scenario.bus_bandwidths = read_busbw(input_file(top, "busbw", scenario));
        scenario.backend = &for_bandwidths;
    }
    scenario.backend = &top.choose_row("backend", backends(), scenario.backend->name);
    if (scenario.bus_bandwidths && !scenario.backend->takes_bus_bandwidths) {
        top.fail("busbw", "times collectives in place of a fabric",
                 fmt::format("use --backend {}, or leave it out", for_bandwidths.name));
    }
}

void read_run_keys(Section& top, Scenario& scenario, const Origin& origin) {
    if (const auto format = top.get("format", scenario_format, {1, INT32_MAX}); format > scenario_format) {
        top.fail("format", fmt::format("is {}, and this pcclab reads up to {}", format, scenario_format),
                 "use a newer pcclab");
    }
    scenario.name = printable(top.get("name", fs::path{origin.source}.stem().string()));
    // The name is that of the first file, and must not become that of the stored one.
    top.resolved().find("name")->basis = Value::Basis::given;
    scenario.fabric.seed = static_cast<std::uint64_t>(top.get<std::int64_t>("seed", 1, {0, INT64_MAX}));
    read_backend(top, scenario);
    scenario.duration = top.find("duration", positive_time).value_or(never);
    top.update("measure_from", scenario.measure_from, any_time);
    top.update("stall_after", scenario.stall_after, {1us, latest_time});
    // The tables are read later, but a misspelt one explains more than whatever its absence would cause.
    for (const char* table :
         {"topology", "job", "switch", "nic", "firmware", "fault", "expect", "hpcc", "gpus", "nccl", "plot"})
        top.take(table);
    for (const Backend& backend : backends()) {
        if (!backend.table.empty()) top.take(backend.table);
    }
    for (const char* key : {"core", "core_hosts", "noise"}) top.take(key);
    top.finish();
    if (scenario.measure_from >= scenario.duration) {
        top.fail("measure_from", "is not before duration", "measure sooner, or run for longer");
    }
}

}  // namespace

Scenario read_scenario(const Value& document, ParameterOwners owners, TraceInput* first_capture,
                       bool is_shared) {
    Scenario scenario;
    scenario.is_shared = is_shared;
    scenario.parameter_owners = std::make_shared<const ParameterOwners>(std::move(owners));
    Section top{&document, scenario.resolved, "", {}};
    read_run_keys(top, scenario, document.origin);
    if (!top.has("topology")) {
        top.fail_missing("topology", R"(a [topology] with kind = "star" and hosts = 9, for example)");
    }
    scenario.gpus = read_gpus(top);
    read_topology(top.table("topology"), scenario);
    if (top.has("nccl")) read_nccl_table(top.table("nccl"), scenario);
    read_jobs(top, scenario, first_capture);
    read_switch_and_nic(top, scenario);
    read_firmware(top.table("firmware"), scenario);
    scenario.core = read_core_choice(top, scenario.topology());
    read_faults(top, scenario);
    check_firmware_fits(top, scenario);
    review_routes(scenario);
    if (top.has("expect")) read_expectations(top.table("expect"), scenario);
    for (const Backend& backend : backends()) {
        if (backend.read_table != nullptr) backend.read_table(top, scenario);
    }
    if (top.has("hpcc")) read_hpcc_outputs(top.table("hpcc"), scenario);
    if (top.has("plot")) read_plot(top.table("plot"), scenario);
    check_backend_models(top, scenario);
    return scenario;
}

}  // namespace pcclab
