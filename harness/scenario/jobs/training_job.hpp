// The training job, and what it adds to a result.
#pragma once

#include "scenario/jobs/program_job.hpp"
#include "workload/training/training.hpp"

namespace pcclab {

class TrainingJob final : public ProgramJob {
public:
    /// `program` is empty so far. There is a host for each GPU of the plan.
    TrainingJob(JobHeader header, Program program, const std::vector<HostId>& hosts, TrainingConfig training);

    const TrainingConfig& training() const { return training_; }

    void add_figures(Json& summary, const JobOutcome& outcome) const override;
    /// A job that finished has SimAI's EndToEnd.csv.
    std::map<std::string, std::string> files(const JobOutcome& outcome) const override;
    void add_chart(Json& series, const JobOutcome& outcome, Time origin) const override;

private:
    /// Adds the parallel plan, and SimAI's estimate of the iteration.
    void add_plan_figures(Json& summary, const JobOutcome& outcome) const;

    TrainingConfig training_;
};

}  // namespace pcclab
