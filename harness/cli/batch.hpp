#pragma once

#include <functional>
#include <span>

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Runs the scenarios side by side under one progress bar. SystemC elaborates once, so each gets a process of
/// its own, in which `keep(index, record)` must put on disk whatever is wanted. Throws if one of the
/// processes fails.
void run_batch(std::span<const Scenario> scenarios,
               const std::function<void(std::size_t, const RunRecord&)>& keep);

/// The same, for their summaries alone.
std::vector<Json> summarize_batch(std::span<const Scenario> scenarios);

}  // namespace pcclab
