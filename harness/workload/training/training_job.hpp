#pragma once

#include "workload/program/program_job.hpp"
#include "workload/training/training.hpp"

namespace pcclab {

/// Each pipeline stage is a role, in order.
class TrainingJob final : public ProgramJob {
public:
    /// `program` is empty so far. There is a host for each GPU of the plan, which divides evenly.
    TrainingJob(JobHeader header, Program program, const std::vector<HostId>& hosts, Training training);

    const Training& training() const { return training_; }

private:
    Training training_;
};

}  // namespace pcclab
