// The flow back end. It treats traffic as fluid, at max-min fair rates on the scenario's routes, and has no
// packets and no firmware. Rates change only when a flow starts or ends, or a fault changes the fabric.
#pragma once

#include "backend/common/run_options.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Only a run that `samples_closely` gives the delays of single flows.
RunRecord run_flows(const Scenario& scenario, const RunOptions& options = {});

}  // namespace pcclab
