// The process that makes one run of an experiment. On this machine it is a fork of the experiment's process,
// and on a cluster it is `pcclab worker`. Both call `work_on`.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "support/named.hpp"
#include "system/files.hpp"

namespace pcclab {

/// How much of a run is kept. A whole result is about 0.7 MB, and its summary a hundredth of that.
enum class ResultDetail : std::uint8_t {
    summary,
    /// The time series, and the summary with the three figures below added.
    series,
    /// The folder that `pcclab run` writes.
    whole,
};

inline constexpr auto result_details = std::to_array<Named<ResultDetail>>({
    {ResultDetail::summary, "summary"},
    {ResultDetail::series, "series"},
    {ResultDetail::whole, "whole"},
});

/// The longest queue that HPCC's queue file would show, in whole kilobytes.
inline const std::string sampled_queue_kb = "sampled_queue_kb";
/// The extremes of the flows' goodput, which flows.csv has only rounded.
inline const std::string slowest_flow_gbps = "slowest_flow_gbps";
inline const std::string fastest_flow_gbps = "fastest_flow_gbps";

/// Where a run's result lies. The summary appears last, so the result is complete once that file exists.
struct ResultFiles {
    fs::path summary() const;
    fs::path series() const;
    /// An interrupted run leaves a checkpoint in this folder, and goes on from there.
    fs::path checkpoints() const { return place.string() + ".checkpoints"; }

    /// The folder of a whole result. A smaller result is one or two files whose names start with this.
    fs::path place;
    ResultDetail detail = ResultDetail::whole;
};

struct WorkerOrder {
    /// Returns the `pcclab worker` command that carries this order out.
    std::vector<std::string> command() const;

    /// A resolved scenario, with its input files beside it.
    fs::path scenario;
    ResultFiles result;
    /// The number of threads that the user asked for, or 0.
    int threads = 0;
    /// If `threads` is 0, the run chooses its own number of threads, up to this limit.
    std::size_t most_threads = 1;
};

/// Makes the run, and tells `progress` the share of it that is done. After an interrupt, only a checkpoint
/// and a whole result are stored. Throws what loading and running the scenario throw.
void work_on(
    const WorkerOrder& order, const std::function<void(double)>& progress = [](double) {});

}  // namespace pcclab
