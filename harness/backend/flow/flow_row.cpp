#include "backend/flow/flow_row.hpp"

#include <fmt/core.h>

#include "backend/common/run_options.hpp"
#include "backend/flow/flow_backend.hpp"
#include "results/figures.hpp"
#include "results/findings.hpp"

namespace pcclab {
namespace {

void complete_flow_summary(Json& summary, const Scenario& scenario, const RunRecord& /*record*/) {
    for (const char* table : {"queue_bytes", "pfc", "packets", "wire_bytes", "firmware"})
        blank_figures(summary[table]);
    summary["firmware"].update(Json{{"name", "none"}, {"sha256", ""}, {"counters", Json::object()}});
    add_finding(
        summary,
        {"idle",
         fmt::format("No congestion control ran, and no firmware or packets: the flow back end {}shares the "
                     "links max-min fairly, at once and with no queues.",
                     scenario.bus_bandwidths
                         ? "timed collectives from the bus bandwidths that it was given, and otherwise "
                         : "")});
}

std::optional<Limitation> flows_run_no_firmware(const Scenario& /*scenario*/) {
    return Limitation{"is on the flow back end, which runs no firmware, so every candidate would do the same",
                      "add --backend packet"};
}

}  // namespace

Backend flow_row() {
    return {.name = "flow",
            .description = "only max-min fair rates",
            .run =
                [](const Scenario& scenario, const RunOptions& options) {
                    return run_flows(scenario, options.progress, options.watcher);
                },
            .takes_bus_bandwidths = true,
            .faults = {{"link-down", "switch-down", "link-slow"}},
            .other_faults = {"has a kind that needs packets",
                             "use --backend packet, or keep to link-down, switch-down and link-slow"},
            .unmodelled = {{"core",
                            uses_rtl_core,
                            {"runs firmware, and the flow back end has none", "use --backend packet"}},
                           {"",
                            [](const Scenario& scenario) { return scenario.message_cost != Time{}; },
                            {"the flow back end leaves out nic.message_cost, so small messages are too quick",
                             "use --backend packet for them"}}},
            .why_no_firmware = flows_run_no_firmware,
            .controller = [](const Scenario&) { return std::string{"none"}; },
            .complete_summary = complete_flow_summary};
}

}  // namespace pcclab
