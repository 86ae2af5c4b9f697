#pragma once

#include "backend/testbed/control/sample_curves.hpp"

namespace pcclab {

/// Makes one record of what the ranks report.
class Collation {
public:
    Collation(const Scenario& scenario, TestbedRecord testbed);

    void add(HostId rank, const talk::Progress& progress);
    void add(HostId rank, talk::FinalReport report);

    /// Every rank has finished its jobs.
    bool has_finished() const { return unfinished_ == 0; }
    /// Or has come to the scenario's duration.
    bool is_over() const { return running_ == 0; }
    double delivered() const { return static_cast<double>(delivered_.count()); }
    Series series(Time now) const { return curves_.series(now); }

    RunRecord finish(fabric::Ending ending);

private:
    struct RankState {
        std::vector<Time> finishes;
        bool has_finished = false;
        bool is_over = false;
        /// By their indices.
        std::map<std::uint32_t, SendQpCounts> tallies;
    };

    void add_firmware(HostId rank, const talk::FinalReport& report);
    void gather_flows();
    void gather_signals();

    const Scenario& scenario_;
    TestbedRecord testbed_;
    RunRecord record_;
    SampleCurves curves_;
    std::vector<RankState> ranks_;
    /// By job. Null for flow jobs.
    std::vector<const Program*> programs_;
    std::vector<std::shared_ptr<ProgramLog>> logs_;
    std::map<HostId, std::string> printed_;
    std::size_t unfinished_;
    std::size_t running_;
    Bytes delivered_;
};

}  // namespace pcclab
