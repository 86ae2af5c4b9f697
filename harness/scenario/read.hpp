// Turns a scenario's document into a Scenario.
#pragma once

#include <set>

#include "scenario/scenario.hpp"

namespace pcclab {

struct TraceInput;

/// Checks a document and makes the scenario. `optional_parameters` are left out where the firmware lacks
/// them. Throws InputError, and FirmwareFault if the firmware faults as it starts.
Scenario read_scenario(const Value& document, const std::set<std::string>& optional_parameters = {},
                       TraceInput* first_capture = nullptr);

}  // namespace pcclab
