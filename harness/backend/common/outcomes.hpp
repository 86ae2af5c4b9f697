// What every back end does alike in making its record.
#pragma once

#include "results/run_record.hpp"
#include "routing/path.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// How far a run is, from 0 to 1.
class ShareDone {
public:
    explicit ShareDone(const Scenario& scenario);
    /// `delivered` is the payload that has crossed the network.
    double operator()(Time now, double delivered) const;

private:
    Time duration_;
    Time last_stop_;
    double to_deliver_ = 0;
};

/// Once the agents have reported: sets the record's end, and after a stall adds who waits for what to its
/// message.
void conclude_jobs(const Scenario& scenario, RunRecord& record);

/// A flow job's entries all count, started or not, and keep their order. Returns where each job's begin.
std::vector<std::size_t> list_flow_entries(const Scenario& scenario, RunRecord& record);

/// Gives the flow its path, or none over NVLink, and its time there with nothing else in the way.
void set_ideal_time(const Scenario& scenario, FlowRecord& flow, std::optional<fabric::Path> path);

}  // namespace pcclab
