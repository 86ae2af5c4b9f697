#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

inline constexpr int result_format = 1;

/// summary.json, with `expect` judged and `host` as this process stands. docs/results.md describes each key.
Json summarize(const Scenario& scenario, const RunRecord& record);

/// Whether the metric is a completion time or a slowdown in which flows that were cut off count with their
/// age.
bool is_lower_bound(const Json& summary, const std::string& metric);

/// Throws InputError for an [expect] line that names no figure of this scenario's summary.
void check_expectations(const Scenario& scenario);

}  // namespace pcclab
