// Telling whether two ranks were given the same scenario.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

using ScenarioOutline = std::map<std::string, std::string>;

/// Each setting and file, in brief. It leaves out the name, and the device, port and GID, which may differ by
/// rank.
ScenarioOutline outline_of(const Scenario& scenario);

/// "seed is 2 there and 1 on rank 0". Empty if they agree.
std::string outline_difference(const ScenarioOutline& other, const ScenarioOutline& first);

}  // namespace pcclab
