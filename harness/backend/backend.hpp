// The one way to run a scenario.
#pragma once

#include "backend/common/run_options.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Runs the scenario on the back end that it names.
RunRecord run_scenario(const Scenario& scenario, const RunOptions& options = {});

}  // namespace pcclab
