// Whether a scenario runs firmware at all. Comparing or tuning firmware makes sense only where it does.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// Firmware runs on emulated cores, or on a card to which the scenario's settings are written.
bool runs_firmware(const Scenario& scenario);

/// Whether the key matters only where firmware runs, as those of the firmware, its cores, ECN and CNPs do.
bool acts_through_firmware(std::string_view key);

/// Returns the error for judging firmware on a scenario that runs none. `origin` is the option that asked.
InputError no_firmware_error(const Scenario& scenario, const Origin& origin);

}  // namespace pcclab
