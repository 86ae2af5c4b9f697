// Lines up the jobs of runs that are shown side by side.
#pragma once

#include <span>
#include <vector>

#include "results/stored_run.hpp"

namespace pcclab {

/// Returns the runs without their series, and with `jobs.N` the job of one name in all of them. Where a run
/// lacks that job, it gets one with no figures.
std::vector<StoredRun> with_jobs_aligned(std::span<const StoredRun> runs);

}  // namespace pcclab
