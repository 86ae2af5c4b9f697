// The verbs back end: a process for each of the scenario's hosts, on real RDMA NICs.
#pragma once

#include <functional>
#include <optional>

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Starts or meets the ranks, runs the jobs, and gathers what they saw. Throws InputError if the run cannot
/// start; whatever goes wrong later is the record's ending.
RunRecord run_on_testbed(const Scenario& scenario, const std::function<bool(Time, double)>& progress = {},
                         const SeriesWatcher& watcher = {});

/// If mpirun or srun started this process as a rank other than 0, runs that rank and returns its exit status.
/// Otherwise returns nothing, and the caller is to run the scenario itself.
std::optional<int> serve_launched_rank(const Scenario& scenario);

/// Runs the rank that the coordinator describes on standard input, at the far end of ssh, and returns its
/// exit status.
int serve_remote_rank();

}  // namespace pcclab
