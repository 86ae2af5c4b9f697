// Builds one run's record from what the ranks report.
#pragma once

#include "backend/testbed/control/sample_series.hpp"

namespace pcclab {

class RecordBuilder {
public:
    RecordBuilder(const Scenario& scenario, TestbedRecord testbed);

    void add(HostId rank, const protocol::Progress& progress);
    void add(HostId rank, protocol::FinalReport report);

    /// Every rank has finished its jobs.
    bool has_finished() const { return unfinished_ == 0; }
    /// Every rank has finished its jobs or reached the scenario's duration.
    bool is_over() const { return running_ == 0; }
    double delivered() const { return static_cast<double>(delivered_.count()); }
    Series series(Time now) const { return samples_.series(now); }

    RunRecord finish(fabric::Ending ending);

private:
    struct RankState {
        std::vector<Time> finishes;
        bool has_finished = false;
        bool is_over = false;
        /// The latest counts of each of the rank's sending QPs, by SendQpCounts::index.
        std::map<std::uint32_t, SendQpCounts> qp_counts;
    };

    void add_firmware(HostId rank, const protocol::FinalReport& report);
    void gather_flows();
    void gather_signals();

    const Scenario& scenario_;
    TestbedRecord testbed_;
    RunRecord record_;
    SampleSeries samples_;
    std::vector<RankState> ranks_;
    /// Each job's program and log. Both are null for a job of plain flows.
    std::vector<const Program*> programs_;
    std::vector<std::shared_ptr<ProgramLog>> logs_;
    std::map<HostId, std::string> printed_;
    std::size_t unfinished_;
    std::size_t running_;
    Bytes delivered_;
};

}  // namespace pcclab
