// Runs one rank's part of the jobs on QPs that are connected, and reports on it.
#pragma once

#include "backend/testbed/control/messages.hpp"

namespace pcclab {

class RankJobs final : Waiter {
public:
    RankJobs(const Scenario& scenario, HostId rank, std::span<const PlannedQp> qps, QueuePairs& pairs,
             const PayloadMemory& memory, Bytes mtu);
    RankJobs(RankJobs&&) = delete;

    /// Calls VerbsTransport::step(), and takes a sample if one is due.
    Time step(const RunClock& clock);
    Time now() const { return transport_.now(); }
    /// Returns null unless emulated firmware controls the rates.
    FirmwareLoop* firmware() { return firmware_ ? &*firmware_ : nullptr; }

    /// The rank's last job has ended since the last take_progress(), or there has been no such call.
    bool has_just_finished() const { return has_just_finished_; }
    protocol::Progress take_progress();
    void report(protocol::FinalReport& report) const;

private:
    struct OwnJob {
        std::unique_ptr<Agent> agent;
        /// The program and its log are null for a job of plain flows.
        const Program* program = nullptr;
        std::shared_ptr<ProgramLog> log;
    };

    void resume(std::uint32_t token) override;
    void choose_columns(std::span<const PlannedQp> qps);
    void sample();
    void report_firmware(protocol::FinalReport& report) const;

    const Scenario& scenario_;
    HostId rank_;
    std::optional<FirmwareLoop> firmware_;
    VerbsTransport transport_;
    std::vector<OwnJob> jobs_;
    std::vector<Time> finishes_;
    std::vector<protocol::CollectivePart> parts_;
    std::vector<std::uint32_t> followed_;
    protocol::SampleRows rows_;
    Time next_sample_;
    std::uint64_t reported_completions_ = 0;
    bool has_just_finished_ = true;
};

}  // namespace pcclab
