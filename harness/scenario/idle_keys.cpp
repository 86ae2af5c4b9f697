// The keys that other settings make idle, on any back end.
#include <algorithm>

#include "nic/retry_schedule.hpp"
#include "scenario/scenario.hpp"
#include "workload/collective/collective_set.hpp"

namespace pcclab {
namespace {

using namespace fabric;

template <FlowControl kind>
bool has_flow_control(const Scenario& scenario) {
    return scenario.fabric.switches.flow_control == kind;
}

template <FlowControl kind>
bool lacks_flow_control(const Scenario& scenario) {
    return !has_flow_control<kind>(scenario);
}

bool marks_nothing(const Scenario& scenario) {
    const SwitchSettings& switches = scenario.fabric.switches;
    return !switches.ports.ecn.enabled && std::ranges::none_of(switches.rules, [](const PortRule& rule) {
        return rule.settings.ecn.enabled;
    });
}

bool has_fixed_thresholds(const Scenario& scenario) {
    return scenario.fabric.switches.ports.pfc_threshold.has_value();
}

bool has_no_window(const Scenario& scenario) {
    const NicSettings& nic = scenario.fabric.nic;
    // On real NICs, testbed.in_flight is a window.
    return !nic.window && !nic.window_per_path && !scenario.backend->uses_real_nics;
}

bool sends_no_cnps(const Scenario& scenario) {
    const auto is_storm = [](const Fault& fault) { return fault.impairment.cnp_storm_interval != never; };
    return scenario.fabric.nic.mark_echo == MarkEcho::ack &&
           std::ranges::none_of(scenario.faults, is_storm) && !scenario.backend->uses_real_nics;
}

bool has_no_uplinks(const Scenario& scenario) {
    const Topology& topology = scenario.topology();
    return std::ranges::none_of(topology.links, [&](const Link& link) {
        return topology.is_switch(link.a) && topology.is_switch(link.b);
    });
}

/// Returns whether the jobs that have this key are all given another value for it than its default.
bool every_job_sets(const Scenario& scenario, std::string_view key) {
    return std::ranges::all_of(scenario.resolved.find("job")->children, [&](const Value& job) {
        const Value* value = job.find(key);
        return value == nullptr || (value->basis != Value::Basis::derived && !value->is_default);
    });
}

bool has_no_collectives(const Scenario& scenario) {
    return std::ranges::all_of(scenario.jobs, [](const auto& job) {
        const CollectiveSet* set = job->collective_set();
        return set == nullptr ||
               (!set->collectives().empty() &&
                std::ranges::all_of(set->collectives(), is_exchange, &Collective::operation));
    });
}

bool has_no_gpu(const Scenario& scenario) {
    return scenario.gpu == nullptr;
}

}  // namespace

std::span<const KeysWithoutEffect> idle_keys() {
    const Limitation set_by_jobs{"each job's own key takes its place", "keep one of the two"};
    static const std::vector<KeysWithoutEffect> groups{
        {{"nccl.version",
          "nccl.NCCL_ALGO",
          "nccl.NCCL_PROTO",
          "nccl.NCCL_NVLS_ENABLE",
          "nccl.NCCL_PAT_ENABLE",
          "nccl.NCCL_MIN_CTAS",
          "nccl.NCCL_MAX_CTAS",
          "nccl.NCCL_MIN_NCHANNELS",
          "nccl.NCCL_MAX_NCHANNELS",
          "nccl.NCCL_MIN_P2P_NCHANNELS",
          "nccl.NCCL_MAX_P2P_NCHANNELS",
          "nccl.NCCL_NCHANNELS_PER_NET_PEER",
          "nccl.NCCL_BUFFSIZE",
          "nccl.NCCL_P2P_NET_CHUNKSIZE",
          "nccl.NCCL_P2P_NVL_CHUNKSIZE",
          "nccl.NCCL_NVLS_CHUNKSIZE",
          "nccl.NCCL_NVLSTREE_MAX_CHUNKSIZE",
          "nccl.NCCL_IB_QPS_PER_CONNECTION",
          "nccl.NCCL_IB_SPLIT_DATA_ON_QPS",
          "nccl.NCCL_PXN_DISABLE"},
         {"no job runs NCCL's collectives", "leave it out"},
         has_no_collectives},
        {{"nccl.NCCL_NVLS_ENABLE", "nccl.NCCL_PAT_ENABLE", "nccl.NCCL_NVLS_CHUNKSIZE",
          "nccl.NCCL_NVLSTREE_MAX_CHUNKSIZE", "nccl.NCCL_P2P_NVL_CHUNKSIZE"},
         {"without a model of GPU kernels take no time, and NCCL's tuner does not run", "set topology.gpu"},
         has_no_gpu},
        {{"nccl.NCCL_ALGO", "nccl.NCCL_NVLS_ENABLE", "nccl.NCCL_PAT_ENABLE"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "algorithm"); }},
        {{"nccl.NCCL_PROTO"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "protocol"); }},
        {{"nccl.NCCL_NCHANNELS_PER_NET_PEER"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "channels"); }},
        {{"nccl.NCCL_IB_QPS_PER_CONNECTION"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "qps"); }},
        {{"nccl.NCCL_IB_SPLIT_DATA_ON_QPS"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "split_data_on_qps"); }},
        {{"nccl.NCCL_PXN_DISABLE"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "pxn"); }},
        {{"nccl.NCCL_IB_TC", "nccl.NCCL_IB_SL"},
         set_by_jobs,
         [](const Scenario& scenario) { return every_job_sets(scenario, "priority"); }},
        {{"nccl.NCCL_IB_TIMEOUT"},
         {"nic.timeout takes its place", "keep one of the two"},
         [](const Scenario& scenario) { return scenario.fabric.nic.timeout != scenario.nccl.timeout; }},
        {{"nccl.NCCL_IB_RETRY_CNT"},
         {"nic.retries takes its place", "keep one of the two"},
         [](const Scenario& scenario) { return scenario.fabric.nic.retries != scenario.nccl.retries; }},
        {{"testbed"},
         {"this run is simulated", "add --backend verbs to run on real NICs"},
         [](const Scenario& scenario) { return !scenario.backend->uses_real_nics; }},
        {{"core_hosts"},
         {"every host has the fast engine", "add --core rtl or --core lockstep"},
         [](const Scenario& scenario) { return !uses_rtl_core(scenario); }},
        {{"nic.cores", "nic.clock", "nic.event_cycles", "nic.event_queue"},
         {"the ideal profile takes no time for an event", R"(set nic.profile = "bluefield3")"},
         [](const Scenario& scenario) { return scenario.fabric.nic.cluster.ideal; }},
        {{"nic.entropies", "nic.ack_bytes", "nic.initial_window", "nic.resend_timeout", "nic.credits",
          "switch.queue", "switch.header_queue"},
         {"only the UET transport has it", "use --firmware nscc, or leave it out"},
         [](const Scenario& scenario) { return !scenario.fabric.nic.is_uet(); }},
        {{"nic.ack_every",           "nic.ack_class",        "nic.mark_echo",    "nic.cnp_interval",
          "nic.cnp_scope",           "nic.cnp_delay",        "nic.cnp_size",     "nic.probe",
          "nic.probe_interval",      "nic.probe_delay",      "nic.probe_jitter", "nic.recovery",
          "nic.selective_window",    "nic.adaptive_timeout", "nic.reorder_wait", "nic.nak_interval",
          "nic.nak_delay",           "nic.slow_restart",     "nic.send_queue",   "nic.pacing",
          "nic.window_follows_rate", "firmware.np",          "switch.buffer",    "switch.reserve"},
         {"only RoCE has it, and the NICs run the UET transport", "leave it out, or use firmware for RoCE"},
         [](const Scenario& scenario) { return scenario.fabric.nic.is_uet(); }},
        {{"switch.header_queue"},
         {"the switches do not trim", R"(set switch.flow_control = "trim")"},
         lacks_flow_control<FlowControl::trim>},
        {{"nic.window_follows_rate"}, {"there is no window", "set nic.window"}, has_no_window},
        {{"nic.cnp_interval", "nic.cnp_delay"},
         {"marks come back on ACKs, and no CNP is sent", R"(set nic.mark_echo = "cnp")"},
         sends_no_cnps},
        {{"nic.cnp_scope", "nic.slow_restart"},
         {"marks come back on ACKs, and bring no CNP", R"(set nic.mark_echo = "cnp")"},
         [](const Scenario& scenario) { return scenario.fabric.nic.mark_echo == MarkEcho::ack; }},
        {{"nic.selective_window"},
         {"the NICs go back N", R"(set nic.recovery = "selective", or nic.window)"},
         [](const Scenario& scenario) { return scenario.fabric.nic.recovery != Recovery::selective; }},
        {{"nic.adaptive_timeout"},
         {"it is not shorter than nic.timeout", "lower it, or raise nic.timeout"},
         [](const Scenario& scenario) {
             const NicSettings& nic = scenario.fabric.nic;
             return nic.adaptive_timeout != Time{} && !RetrySchedule{nic}.is_adaptive();
         }},
        {{"nic.retries"},
         {"a nic.timeout of 0 is infinite", "set nic.timeout"},
         [](const Scenario& scenario) {
             return scenario.fabric.nic.timeout == Time{} && !scenario.backend->uses_real_nics;
         }},
        {{"nic.nak_interval"},
         {"a gap is reported each nic.reorder_wait", "set that"},
         [](const Scenario& scenario) { return scenario.fabric.nic.reorder_wait != Time{}; }},
        {{"nic.probe_jitter"},
         {"there is no noise", "set noise = true"},
         [](const Scenario& scenario) { return !scenario.fabric.nic.has_noise; }},
        {{"switch.flowlet_gap", "switch.flowlet_choice"},
         {"the switches do not route by flowlets", R"(set switch.routing = "flowlet")"},
         [](const Scenario& scenario) { return scenario.fabric.switches.routing != Routing::flowlet; }},
        {{"switch.credit_buffer"},
         {"the switches give no credits", R"(set switch.flow_control = "credit")"},
         lacks_flow_control<FlowControl::credit>},
        {{"switch.headroom", "switch.resume_offset", "switch.override.*.headroom"},
         {"the switches send no pauses", R"(set switch.flow_control = "pfc")"},
         lacks_flow_control<FlowControl::pfc>},
        {{"switch.buffer", "switch.reserve", "switch.pfc_alpha", "switch.pfc_threshold",
          "switch.override.*.pfc_alpha", "switch.override.*.pfc_threshold"},
         {"under credits each port has a buffer of its own", "set switch.credit_buffer"},
         has_flow_control<FlowControl::credit>},
        {{"switch.pfc_alpha", "switch.override.*.pfc_alpha"},
         {"switch.pfc_threshold takes the place of the dynamic threshold", "keep one of the two"},
         has_fixed_thresholds},
        {{"switch.ecn.kmin", "switch.ecn.kmax", "switch.ecn.pmax", "switch.ecn.mark_on"},
         {"no switch marks packets", "set switch.ecn.enabled = true"},
         marks_nothing},
        {{"topology.nvlink_rate", "topology.nvlink_delay"},
         {"no server has two GPUs", "set topology.gpus_per_server"},
         [](const Scenario& scenario) { return scenario.topology().gpus_per_server == 1; }},
        {{"topology.uplink_rate", "topology.uplinks"},
         {"no link joins two switches", "set topology.link_rate for the hosts' links"},
         has_no_uplinks},
        {{"topology.relay"},
         {"no host has a link to relay to", "leave it out"},
         [](const Scenario& scenario) {
             return scenario.topology().hosts_relay && scenario.topology().relaying.empty();
         }},
        {{"topology.relay_delay"},
         {"no host relays", "set topology.relay = true where hosts have several links"},
         [](const Scenario& scenario) { return scenario.topology().relaying.empty(); }}};
    return groups;
}

}  // namespace pcclab
