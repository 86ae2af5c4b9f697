// Makes summary.json from what a back end recorded.
#pragma once

#include "results/expectations.hpp"
#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

inline constexpr int result_format = 1;

/// Returns the summary, with `expect` judged and `host` as this process stands. The manual describes each
/// key.
Json summarize(const Scenario& scenario, const RunRecord& record);

/// Returns the summary of a run that did nothing. It shows which figures the scenario has.
Json blank_summary(const Scenario& scenario);

}  // namespace pcclab
