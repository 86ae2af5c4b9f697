#pragma once

#include <unordered_map>

#include "workload/job.hpp"
#include "workload/program/program.hpp"

namespace pcclab {

/// A job in which each rank runs a program.
class ProgramJob : public Job {
public:
    ProgramJob(JobHeader header, Program program);

    Placer begin() const final;
    /// Its ranks write to `log`.
    Placer begin(std::shared_ptr<ProgramLog> log) const;
    void demand(const DemandSink& sink) const final;

    const Program& program() const { return program_; }

private:
    Program program_;
    std::unordered_map<HostId, std::uint32_t> member_of_;
};

}  // namespace pcclab
