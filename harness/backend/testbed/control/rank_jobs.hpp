#pragma once

#include "backend/testbed/control/messages.hpp"

namespace pcclab {

/// One rank's part in the jobs, on QPs that are connected, and what it has to report of them.
class RankJobs final : Waiter {
public:
    RankJobs(const Scenario& scenario, HostId rank, std::span<const LaidQp> qps, QueuePairs& pairs,
             const PayloadMemory& memory, Bytes mtu);
    RankJobs(RankJobs&&) = delete;

    /// As VerbsTransport's.
    Time turn(const RunClock& clock);
    Time now() const { return transport_.now(); }
    /// Null unless firmware is in the loop.
    FirmwareLoop* firmware() { return firmware_ ? &*firmware_ : nullptr; }

    /// The last of its jobs has ended since the last take_progress.
    bool has_news() const { return has_news_; }
    talk::Progress take_progress();
    void report(talk::FinalReport& report) const;

private:
    struct OwnJob {
        std::unique_ptr<Agent> agent;
        /// Null for a flow job.
        const Program* program = nullptr;
        std::shared_ptr<ProgramLog> log;
    };

    void resume(std::uint32_t token) override;
    void choose_columns(std::span<const LaidQp> qps);
    void sample();
    void report_firmware(talk::FinalReport& report) const;

    const Scenario& scenario_;
    HostId rank_;
    std::optional<FirmwareLoop> firmware_;
    VerbsTransport transport_;
    std::vector<OwnJob> jobs_;
    std::vector<Time> finishes_;
    std::vector<talk::CollectivePart> parts_;
    std::vector<std::uint32_t> followed_;
    talk::SampleRows rows_;
    Time next_sample_;
    std::uint64_t reported_completions_ = 0;
    bool has_news_ = true;
};

}  // namespace pcclab
