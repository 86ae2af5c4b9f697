// A branch is a stored run with something changed from one time on.
#pragma once

#include "scenario/load.hpp"

namespace pcclab {

/// Returns the scenario of the result `request.file`, with the request's changes as things that happen at
/// `time` of its clock. Parameters become a [[firmware.write]], and other firmware becomes a restart. New
/// faults and calls are added to the result's. So the branch's scenario runs as the `original` does until
/// then. Throws InputError for a change that would reach further back.
Scenario load_branch(const ScenarioRequest& request, const Scenario& original, Time time);

}  // namespace pcclab
