#include "backend/testbed/verbs_row.hpp"

#include <algorithm>

#include "backend/common/run_options.hpp"
#include "backend/testbed/common/qp_attributes.hpp"
#include "backend/testbed/common/testbed_choice.hpp"
#include "backend/testbed/control/testbed_backend.hpp"
#include "backend/testbed/testbed_keys.hpp"
#include "backend/testbed/testbed_summary.hpp"

namespace pcclab {
namespace {

bool paces_in_software(const Scenario& scenario) {
    return scenario.testbed->control == RateControl::firmware;
}

std::vector<UnmodelledSetting> left_out_on_real_nics() {
    return {
        {"core", uses_rtl_core, {"is too slow to pace real QPs", "use --core fast, or --backend packet"}},
        {"firmware",
         [](const Scenario& scenario) {
             return std::ranges::any_of(scenario.firmware, [](const auto& choice) {
                 return choice->file().image->needs.features != 0;
             });
         },
         {"uses pcclab_transport.h, whose windows and paths no real NIC takes", "use --backend packet"}},
        {"job",
         [](const Scenario& scenario) { return !std::ranges::all_of(scenario.loads, &JobLoad::is_known); },
         {"cannot list its traffic beforehand, and real QPs are connected before the run",
          "use --backend packet"}},
        {"firmware",
         [](const Scenario& scenario) {
             const fabric::NicSettings& nic = scenario.fabric.nic;
             return paces_in_software(scenario) &&
                    (nic.probe != fabric::ProbeKind::rtt || nic.notification_point);
         },
         {"needs switch telemetry or a notification point, and a real probe brings back only its ACK",
          "use --backend packet, or run it on the card with --firmware native"}},
        {"",
         [](const Scenario& scenario) { return scenario.topology().gpus_per_server > 1; },
         {"the verbs back end has no NVLink",
          "what the simulator keeps inside a server goes through the NICs"}},
        {"",
         [](const Scenario& scenario) {
             return paces_in_software(scenario) && scenario.fabric.nic.window_per_path;
         },
         {"a real path's delay is not known", R"(testbed.in_flight stands for nic.window = "path")"}},
        {"topology",
         has_lossy_links,
         {"gives links an error rate, which cannot be brought about in a real network",
          "make it 0, and lose packets on the switch or with `tc qdisc add ... netem`"}}};
}

bool keeps_card_settings(const Scenario& scenario) {
    return !paces_in_software(scenario) && !scenario.testbed->apply;
}

std::vector<KeysWithoutEffect> keys_left_out_on_real_nics() {
    return {{{"plot"}, {"a run on real NICs plots its first flows", "use --backend packet to choose them"}},
            {{"switch", "hpcc.pfc_file", "hpcc.qlen_file", "hpcc.qlen_from", "hpcc.qlen_until"},
             {"real switches are neither set nor watched", "set them up with their own tools"}},
            {{"nic.ack_every", "nic.ack_class", "nic.mark_echo", "nic.cnp_delay", "nic.cnp_size",
              "nic.recovery", "nic.reorder_wait", "nic.message_cost", "nic.cnp_scope", "nic.selective_window",
              "nic.adaptive_timeout", "nic.nak_interval", "nic.nak_delay", "nic.slow_restart",
              "nic.send_queue", "nic.probe_interval", "nic.probe_delay", "nic.probe_jitter", "noise"},
             {"real NICs have their own", "use --backend packet"}},
            {{"nic.timeout", "nccl.NCCL_IB_TIMEOUT"},
             {"testbed.ack_timeout takes its place", "leave that out"},
             [](const Scenario& scenario) {
                 return scenario.testbed->ack_timeout != nearest_ack_exponent(scenario.fabric.nic.timeout);
             }},
            {{"firmware.write",
              "firmware.mailbox",
              "firmware.np",
              "nic.profile",
              "nic.cores",
              "nic.clock",
              "nic.event_cycles",
              "nic.event_queue",
              "nic.instruction_budget",
              "nic.context_bytes",
              "nic.burst",
              "nic.initial_rate",
              "nic.window",
              "nic.window_follows_rate",
              "nic.pacing",
              "nic.flow",
              "nic.clock_offset",
              "nic.probe",
              "nic.context_overrun",
              "nic.service_threads",
              "nic.service_period",
              "testbed.in_flight",
              "testbed.catch_up"},
             {"the cards set the rates, and no firmware runs in software", "add --control firmware"},
             [](const Scenario& scenario) { return !paces_in_software(scenario); }},
            {{"firmware"},
             {"the cards keep their own settings", "add --apply to write them, or --control firmware"},
             keeps_card_settings},
            {{"nic.cnp_interval"},
             {"the cards send CNPs as they are set to", "add --control plain and --apply to write it"},
             [](const Scenario& scenario) { return !scenario.testbed->apply; }},
            {{"nic.algo_slot"},
             {"no PCC slot is in use", "add --control native"},
             [](const Scenario& scenario) {
                 return keeps_card_settings(scenario) && scenario.testbed->control != RateControl::native;
             }},
            {{"testbed.pcc_port"},
             {"no card's PCC slot is in use", "add --control native"},
             [](const Scenario& scenario) {
                 return !scenario.testbed->apply && scenario.testbed->control != RateControl::native;
             }}};
}

std::optional<Limitation> cards_keep_control(const Scenario& scenario) {
    if (scenario.testbed->control != RateControl::plain || scenario.testbed->apply) return std::nullopt;
    return Limitation{"leaves control to the cards as they are, so it cannot judge firmware",
                      "add --control firmware, or --apply"};
}

std::string testbed_controller(const Scenario& scenario) {
    return paces_in_software(scenario) ? scenario.firmware[0]->file().name
                                       : std::string{name_in(rate_controls, scenario.testbed->control)};
}

}  // namespace

Backend verbs_row() {
    return {
        .name = "verbs",
        .description = "real RDMA NICs",
        .run =
            [](const Scenario& scenario, const RunOptions& options) {
                return run_on_testbed(scenario, options.progress, options.watcher);
            },
        .uses_real_nics = true,
        .faults = std::vector<std::string_view>{},
        .other_faults = {"cannot be brought about in a real network",
                         "leave it out, and make the fault on the switch or with `tc qdisc add ... netem`"},
        .unmodelled = left_out_on_real_nics(),
        .unmodelled_keys = keys_left_out_on_real_nics(),
        .why_no_firmware = cards_keep_control,
        .controller = testbed_controller,
        .table = "testbed",
        .read_table = read_testbed,
        .complete_summary = add_testbed_figures,
        .open_figures = "testbed.counters."};
}

}  // namespace pcclab
