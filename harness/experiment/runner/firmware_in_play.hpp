// Whether a scenario runs firmware at all. Comparing or tuning firmware makes sense only where it does.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// Firmware runs on emulated cores, or on a card to which the scenario's settings are written.
bool runs_firmware(const Scenario& scenario);

/// Returns the error for varying a key that has no effect.
InputError no_effect_error(std::string_view key, const Limitation& reason);

/// Warns, in the first scenario, of each parameter that was given once and goes to different algorithms.
void warn_of_shared_parameters(std::span<Scenario> scenarios);

/// Returns the error for judging firmware on a scenario that runs none. `origin` is the option that asked.
InputError no_firmware_error(const Scenario& scenario, const Origin& origin);

}  // namespace pcclab
