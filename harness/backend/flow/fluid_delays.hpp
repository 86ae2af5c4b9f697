// What held the traffic of a flow-level run back. With no packets, that is only full links and outages.
#pragma once

#include "backend/flow/fluid_network.hpp"
#include "results/run_record.hpp"

namespace pcclab {

/// Fills in the delays of a record that has its jobs and flows. With `of_flows`, the chosen flows get theirs
/// too.
void add_fluid_delays(const Scenario& scenario, const FluidNetwork& network, bool of_flows,
                      RunRecord& record);

}  // namespace pcclab
