// What held the traffic of a flow-level run back. With no packets, that is only full links and outages.
#pragma once

#include "backend/flow/fluid_network.hpp"
#include "results/run_record.hpp"

namespace pcclab {

/// Fills in the delays of a record that has its jobs and flows. Single flows have theirs only if they are
/// chosen.
void add_fluid_delays(const Scenario& scenario, const FluidNetwork& network, RunRecord& record);

}  // namespace pcclab
