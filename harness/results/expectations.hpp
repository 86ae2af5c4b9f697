// A scenario's [expect] lines, held against its summary.
#pragma once

#include "results/json.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Returns the summary's `expect` list. A figure that is null fails its line.
Json judge_expectations(const Scenario& scenario, const Json& summary);

/// Throws InputError for an [expect] line that names no figure of this scenario's summary.
void check_expectations(const Scenario& scenario);

}  // namespace pcclab
