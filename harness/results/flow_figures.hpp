// The `flows` table of a summary, which the whole run, each job and each group of firmware has.
#pragma once

#include <functional>
#include <span>

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

using FlowFilter = std::function<bool(const FlowRecord&)>;

/// Returns the figures of the flows that `belongs` picks, or of all if it is empty.
Json summarize_flows(const RunRecord& record, std::span<const FlowRecord> flows,
                     const FlowFilter& belongs = {});

/// Where hosts run different firmware, adds the figures of the flows that each one sends, and those
/// of the rollout.
void add_firmware_groups(Json& summary, const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
