#include "experiment/runner/firmware_in_play.hpp"

#include <algorithm>
#include <array>

#include "scenario/testbed_choice.hpp"

namespace pcclab {

bool runs_firmware(const Scenario& scenario) {
    if (scenario.testbed) return scenario.testbed->control != RateControl::plain || scenario.testbed->apply;
    return scenario.backend != Backend::flow;
}

bool acts_through_firmware(std::string_view key) {
    constexpr std::array prefixes{"firmware",   "nic.profile", "nic.cores",     "nic.clock",
                                  "nic.event_", "nic.cnp_",    "nic.algo_slot", "switch.ecn"};
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

InputError no_firmware_error(const Scenario& scenario, const Origin& origin) {
    if (scenario.testbed) {
        return {origin,
                scenario.name + " leaves control to the cards as they are, so it cannot judge firmware",
                "add --control firmware, or --apply"};
    }
    return {origin,
            scenario.name +
                " is on the flow back end, which runs no firmware, so every candidate would do the same",
            "add --backend packet"};
}

}  // namespace pcclab
