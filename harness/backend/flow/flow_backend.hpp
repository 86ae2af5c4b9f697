// The flow back end. It treats traffic as fluid, at max-min fair rates on the scenario's routes, and has no
// packets and no firmware. Rates change only when a flow starts or ends, or a fault changes the fabric.
#pragma once

#include <functional>

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// `progress` is given the time and the share done, and returns false to stop the run. `watcher` is offered
/// the series after each sample.
RunRecord run_flows(const Scenario& scenario, const std::function<bool(Time, double)>& progress = {},
                    const SeriesWatcher& watcher = {});

}  // namespace pcclab
