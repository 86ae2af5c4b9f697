// The tables of a result, for the terminal and the report alike. Each takes one run, or several side by side.
#pragma once

#include <span>

#include "results/stored_run.hpp"
#include "system/table.hpp"

namespace pcclab {

Table figures_table(std::span<const StoredRun> runs);
/// With nccl-tests' columns. No rows if there is no collective.
Table collectives_table(std::span<const StoredRun> runs);
/// The kinds of collective that took most of a training job's or a trace's time. No rows if there is neither.
Table latencies_table(std::span<const StoredRun> runs);
/// The settings in which the runs differ. No rows if they do not.
Table differences_table(std::span<const StoredRun> runs);
/// From each of those keys to its values.
Json differences_json(const Table& differences);
/// A simulated run's figures beside a measured one's. No rows unless there is one of each.
Table prediction_table(std::span<const StoredRun> runs);
/// No rows if there is no [expect] line.
Table expectations_table(std::span<const StoredRun> runs);

/// "demo: 64 GPUs in 8 servers, 12 switches"
std::string headline(const StoredRun& run);

}  // namespace pcclab
