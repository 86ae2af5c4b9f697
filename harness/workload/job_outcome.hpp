// What a run of a job produced. Each agent has a part of it, and the parts merge.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "workload/latency_histogram.hpp"

namespace pcclab {

class ProgramLog;

struct JobOutcome {
    /// Adds another part of the same run. Only `waiting` depends on the order of the parts.
    void merge(const JobOutcome& other);

    /// When the last agent finished, or `never` if one has not.
    Time finish{};
    /// A sentence for each thing that an agent was still waiting for when the run ended.
    std::vector<std::string> waiting;
    /// The log that a program's ranks share. It is null if the job has no program, or has not run.
    std::shared_ptr<const ProgramLog> log;
    /// What a kind of job counts and times for its own keys of the summary, under names of its choice.
    std::map<std::string, std::uint64_t> counts;
    std::map<std::string, LatencyHistogram> latencies;
};

}  // namespace pcclab
