// What every back end does alike in making its record.
#pragma once

#include "results/run_record.hpp"
#include "routing/path.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Estimates how far a run is, from 0 to 1.
class ProgressEstimate {
public:
    explicit ProgressEstimate(const Scenario& scenario);
    /// `delivered` is the payload that has crossed the network.
    double operator()(Time now, double delivered) const;

private:
    Time duration_;
    Time last_stop_;
    double to_deliver_ = 0;
};

/// Sets the record's end from the jobs' merged outcomes. After a stall, it adds who waits for what to the
/// ending's message.
void conclude_jobs(const Scenario& scenario, RunRecord& record);

/// Adds a record for each entry of the flow jobs, in order, whether it started or not. Returns where each
/// job's records begin.
std::vector<std::size_t> list_flow_entries(const Scenario& scenario, RunRecord& record);

/// Returns a name such as "allreduce 3→7 #1". The number is a flow's id, or counts a collective's QPs between
/// the two hosts.
std::string flow_name(const Scenario& scenario, const Connection& connection, std::uint32_t qp);

/// Gives the flow its path, or none over NVLink, and its time there with nothing else in the way.
void set_ideal_time(const Scenario& scenario, FlowRecord& flow, std::optional<fabric::Path> path);

}  // namespace pcclab
