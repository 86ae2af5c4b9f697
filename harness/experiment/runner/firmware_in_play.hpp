// A verdict on firmware needs a back end that runs it.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// On emulated cores, or on a card to which the scenario's settings are written.
bool runs_firmware(const Scenario& scenario);

/// Whether the key matters only where firmware runs: the firmware's own, its cores', and its signals'.
bool acts_through_firmware(std::string_view key);

/// The error for a request, from `origin`, to judge firmware on this scenario, which runs none.
InputError no_firmware_error(const Scenario& scenario, const Origin& origin);

}  // namespace pcclab
