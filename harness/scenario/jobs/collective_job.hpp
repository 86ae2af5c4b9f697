// The job that runs collectives as nccl-tests does.
#pragma once

#include "scenario/jobs/program_keys.hpp"
#include "workload/program/benchmark_program.hpp"

namespace pcclab {

class CollectiveJob : public ProgramJob {
public:
    /// Reads the keys that say how often and by which methods the collectives run, on all of the job's hosts.
    /// Throws InputError.
    CollectiveJob(JobKeys& job, CollectiveBenchmark benchmark);

    void add_figures(Json& summary, const JobOutcome& outcome) const override;
    /// One collective after another would show nothing that the table of sizes does not.
    void timeline(const JobOutcome& /*outcome*/, const TimelineSink& /*sink*/) const final {}

protected:
    /// Returns the simulated figures of one row of nccl-tests' table. The stage's size and time are those of
    /// `aggregated` collectives.
    Json stage_figures(std::size_t stage, std::uint32_t aggregated, const JobOutcome& outcome) const;
    /// Adds the rows, and makes the figures of the last one the job's own.
    void add_sizes(Json& summary, Json sizes) const;

private:
    /// Returns the stage's collective in each of its groups.
    std::vector<const Collective*> collectives_of(std::size_t stage) const;

    CollectiveBenchmark benchmark_;
    /// The member that is the first rank of each group of each grouping.
    std::vector<std::vector<std::uint32_t>> first_members_;
};

}  // namespace pcclab
