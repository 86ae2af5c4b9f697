#include "backend/testbed/verbs_row.hpp"

#include <algorithm>

#include "backend/common/run_options.hpp"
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
        {"",
         [](const Scenario& scenario) {
             return !paces_in_software(scenario) && !scenario.testbed->apply &&
                    !scenario.firmware[0]->settings().empty();
         },
         {"the cards keep their own settings, so firmware.params have no effect",
          "add --apply to write them"}}};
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
        .why_no_firmware = cards_keep_control,
        .controller = testbed_controller,
        .table = "testbed",
        .read_table = read_testbed,
        .complete_summary = add_testbed_figures,
        .open_figures = "testbed.counters."};
}

}  // namespace pcclab
