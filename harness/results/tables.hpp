// The tables of a result, for the terminal and the report alike. Each takes one run, or several side by side.
// A table has no rows if the runs have nothing to put in it.
#pragma once

#include <span>

#include "results/stored_run.hpp"
#include "system/table.hpp"

namespace pcclab {

Table figures_table(std::span<const StoredRun> runs);
/// Lists the collective jobs, with nccl-tests' columns.
Table collectives_table(std::span<const StoredRun> runs);
/// Lists the kinds of collective that took most of a training job's or a trace's time.
Table latencies_table(std::span<const StoredRun> runs);
/// Lists the settings in which the runs differ.
Table differences_table(std::span<const StoredRun> runs);
/// Maps each key of that table to its values.
Json differences_json(const Table& differences);
/// Sets a simulated run's figures beside a measured one's, if there is one of each.
Table prediction_table(std::span<const StoredRun> runs);
Table expectations_table(std::span<const StoredRun> runs);

/// Returns a line such as "demo: 64 GPUs in 8 servers, 12 switches"
std::string headline(const StoredRun& run);

}  // namespace pcclab
