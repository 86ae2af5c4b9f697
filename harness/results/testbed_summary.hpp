#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// What controlled a run on real NICs, as the summary names it: the firmware, "native" or "plain".
std::string controller_name(const Scenario& scenario);

/// Adds `testbed` and its findings, and puts the NICs' counters in place of the simulator's figures.
void add_testbed_figures(Json& summary, const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
