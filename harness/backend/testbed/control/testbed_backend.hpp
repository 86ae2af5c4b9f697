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

/// Where mpirun or srun started this process as a rank other than the first, plays that rank and returns its
/// exit status. Nothing if it is for this process to call run_on_testbed, or to simulate.
std::optional<int> serve_launched_rank(const Scenario& scenario);

/// The far end of ssh: plays the rank that standard input describes, and returns its exit status.
int serve_remote_rank();

}  // namespace pcclab
