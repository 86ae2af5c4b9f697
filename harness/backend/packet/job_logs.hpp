// The logs of a run's programs. With several processes the first one has the whole logs, and the others send
// it their ranks' entries in batches.
#pragma once

#include <mutex>

#include "fabric/fabric.hpp"
#include "fabric/observer.hpp"
#include "scenario/scenario.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab {

class JobLogs final : public fabric::Observer {
public:
    JobLogs(const Scenario& scenario, fabric::Fabric& fabric);
    JobLogs(JobLogs&&) = delete;

    /// Returns null for a job that has no program.
    const std::shared_ptr<ProgramLog>& of_job(std::size_t job) const { return logs_[job]; }

    Time next_visit() const override { return batch_due_.time(); }
    void visit(Time /*now*/) override { send_batch(); }
    /// Only the first process's logs are whole, and so only its listing counts.
    void list_state(State& state) override;
    /// Collective. Completes the first process's logs with what each rank keeps for itself.
    void finish();

private:
    struct JobEntry {
        std::uint32_t job;
        ProgramLog::Entry entry;
    };

    void add(const JobEntry& entry);
    void send_batch();

    const Scenario& scenario_;
    const fabric::Fabric& fabric_;
    std::vector<std::shared_ptr<ProgramLog>> logs_;
    std::mutex mutex_;
    std::vector<JobEntry> batch_;
    fabric::EarliestTime batch_due_;
};

}  // namespace pcclab
