// Turns a scenario's document into a Scenario.
#pragma once

#include "scenario/parameter_owners.hpp"

namespace pcclab {

struct TraceInput;

/// Checks a document and makes the scenario. Throws InputError, and FirmwareFault if the firmware faults as
/// it starts.
Scenario read_scenario(const Value& document, ParameterOwners owners, TraceInput* first_capture = nullptr,
                       bool is_shared = false);

}  // namespace pcclab
