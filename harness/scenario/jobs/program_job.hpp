// The job of every kind whose ranks run a program of compute steps and collectives.
#pragma once

#include "workload/job.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab {

/// A trace's job is just this class. Collective and training jobs derive from it to report other figures.
class ProgramJob : public Job {
public:
    ProgramJob(JobHeader header, Program program) : Job(std::move(header)), program_(std::move(program)) {}

    const Program& program() const { return program_; }

    AgentFactory begin() const final;
    bool demand(const DemandSink& sink) const final;
    const CollectiveSet* collective_set() const final { return &program_; }
    const Program* rank_program() const final { return &program_; }
    void add_figures(Json& summary, const JobOutcome& outcome) const override;
    void timeline(const JobOutcome& outcome, const TimelineSink& sink) const override;

protected:
    /// Adds the bubble, the latencies of each traffic class, and the division of the job's time.
    void add_iteration_figures(Json& summary, const JobOutcome& outcome) const;
    /// Adds the collectives that took the most time.
    void add_collective_figures(Json& summary, const JobOutcome& outcome) const;

private:
    Program program_;
};

/// Returns a collective's algorithm, protocol and channels.
Json method_figures(const Collective& collective);
/// Returns a row for each kind of collective that finished, with those that took the most time first. Times
/// count from `origin`.
Json collective_rows(const ProgramLog& log, Time origin);

}  // namespace pcclab
