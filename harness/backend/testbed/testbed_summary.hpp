// The part of a summary that only a run on real NICs has.
#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Adds `testbed` and its findings, and puts the NICs' counters in place of the simulator's figures.
void add_testbed_figures(Json& summary, const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
