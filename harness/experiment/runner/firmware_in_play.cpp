#include "experiment/runner/firmware_in_play.hpp"

#include <algorithm>
#include <array>

namespace pcclab {

bool runs_firmware(const Scenario& scenario) {
    return !why_no_firmware(scenario);
}

bool acts_through_firmware(std::string_view key) {
    constexpr std::array prefixes{"firmware",   "nic.profile", "nic.cores",     "nic.clock",
                                  "nic.event_", "nic.cnp_",    "nic.algo_slot", "switch.ecn"};
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

InputError no_firmware_error(const Scenario& scenario, const Origin& origin) {
    const auto [problem, cure] = why_no_firmware(scenario).value();
    return {origin, scenario.name + ' ' + problem, cure};
}

}  // namespace pcclab
