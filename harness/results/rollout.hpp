// What a run says of a staged rollout: the hosts that kept the main firmware, beside those that did not.
#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Adds the table `firmware.rollout` and its finding, if the scenario has an override or an upgrade.
void add_rollout(Json& summary, const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
