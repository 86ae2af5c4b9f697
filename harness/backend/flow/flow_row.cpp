#include "backend/flow/flow_row.hpp"

#include <fmt/core.h>

#include <algorithm>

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

bool loses_no_link(const Scenario& scenario) {
    return std::ranges::none_of(scenario.faults,
                                [](const fabric::Fault& fault) { return fault.impairment.is_down; });
}

std::vector<UnmodelledSetting> left_out_of_flows() {
    return {
        {"core", uses_rtl_core, {"runs firmware, and the flow back end has none", "use --backend packet"}},
        {"fault",
         [](const Scenario& scenario) { return scenario.fabric.nic.is_uet() && !loses_no_link(scenario); },
         {"takes a link down, and the flow back end knows only how RoCE recovers", "use --backend packet"}},
        {"topology",
         has_lossy_links,
         {"gives links an error rate, and loss needs packets", "use --backend packet, or make the rate 0"}},
        {"",
         [](const Scenario& scenario) {
             return scenario.fabric.switches.routing == fabric::Routing::flowlet;
         },
         {"the flow back end spreads flowlets evenly, and a QP that never pauses keeps to one path",
          "use --backend packet to see how often QPs move"}},
        {"",
         [](const Scenario& scenario) { return scenario.fabric.priorities > 1; },
         {"the flow back end shares a link equally among flows, and switches share it among priorities first",
          "use --backend packet where priorities meet"}}};
}

std::vector<KeysWithoutEffect> keys_left_out_of_flows() {
    const std::string cure = "use --backend packet";
    const Limitation no_firmware{"the flow back end runs no firmware", cure};
    // The choice of firmware for the UET transport still spreads each QP over its paths.
    return {
        {{"firmware"}, no_firmware, [](const Scenario& scenario) { return !scenario.fabric.nic.is_uet(); }},
        {{"firmware.params",
          "firmware.override",
          "firmware.write",
          "firmware.mailbox",
          "nic.profile",
          "nic.cores",
          "nic.clock",
          "nic.event_cycles",
          "nic.event_queue",
          "nic.instruction_budget",
          "nic.context_overrun",
          "nic.context_bytes",
          "nic.service_threads",
          "nic.service_period",
          "nic.algo_slot",
          "nic.initial_rate",
          "nic.window_follows_rate",
          "nic.pacing",
          "nic.flow",
          "nic.clock_offset",
          "nic.mark_echo",
          "nic.cnp_interval",
          "nic.cnp_delay",
          "nic.cnp_size",
          "nic.probe",
          "nic.cnp_scope",
          "nic.slow_restart",
          "nic.probe_interval",
          "nic.probe_delay",
          "nic.probe_jitter",
          "switch.ecn",
          "switch.override.*.ecn"},
         no_firmware},
        {{"switch.flow_control", "switch.buffer",         "switch.pfc_alpha",      "switch.pfc_threshold",
          "switch.headroom",     "switch.reserve",        "switch.resume_offset",  "switch.credit_buffer",
          "switch.override",     "switch.flowlet_gap",    "switch.flowlet_choice", "nic.ack_class",
          "nic.recovery",        "nic.selective_window",  "nic.reorder_wait",      "nic.nak_interval",
          "nic.ack_bytes",       "nic.initial_window",    "nic.resend_timeout",    "nic.credits",
          "switch.queue",        "switch.header_queue",   "nic.nak_delay",         "job.*.priority",
          "job.*.kv_priority",   "job.*.list.*.priority", "hpcc.pfc_file",         "hpcc.qlen_file",
          "hpcc.qlen_from",      "hpcc.qlen_until"},
         {"the flow back end has no packets, queues or pauses", cure}},
        {{"noise", "nic.timeout", "nic.retries", "nic.adaptive_timeout", "nccl.NCCL_IB_TIMEOUT",
          "nccl.NCCL_IB_RETRY_CNT"},
         {"on the flow back end only a link that is down makes a QP time out", cure},
         loses_no_link},
        {{"nccl.NCCL_IB_TC", "nccl.NCCL_IB_SL"}, {"the flow back end has no priorities", cure}},
        {{"job.*.split_data_on_qps", "nccl.NCCL_IB_SPLIT_DATA_ON_QPS"},
         {"the flow back end always shares a transfer equally among its QPs", cure}},
        {{"plot"}, {"the flow back end plots only the goodput of each job", cure}},
        {{"stall_after"}, {"the flow back end knows at once when nothing can move", "leave it out"}}};
}

}  // namespace

Backend flow_row() {
    return {.name = "flow",
            .description = "only max-min fair rates",
            .run = run_flows,
            .takes_bus_bandwidths = true,
            .faults = {{"link-down", "switch-down", "link-slow"}},
            .other_faults = {"has a kind that needs packets",
                             "use --backend packet, or keep to link-down, switch-down and link-slow"},
            .unmodelled = left_out_of_flows(),
            .unmodelled_keys = keys_left_out_of_flows(),
            .why_no_firmware = flows_run_no_firmware,
            .controller = [](const Scenario&) { return std::string{"none"}; },
            .complete_summary = complete_flow_summary};
}

}  // namespace pcclab
