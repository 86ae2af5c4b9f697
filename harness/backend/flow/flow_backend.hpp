#pragma once

#include <functional>

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Max-min fair rates on the scenario's routes, with no packets and no firmware. The callbacks are as for
/// packets.
RunRecord run_flows(const Scenario& scenario, const std::function<bool(Time, double)>& progress = {},
                    const SeriesWatcher& watcher = {});

}  // namespace pcclab
