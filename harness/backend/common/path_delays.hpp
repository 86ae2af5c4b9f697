// Follows each job's critical path, and divides its time beyond the job's bound among delays.
//
// The path gives the lengths: so much computation, and so long in each collective or flow. A back end says in
// what proportions that traffic was held up. The traffic's own bytes and launches are worked out and not
// measured, so that one slow run on the path does not get the proportions of the many quick ones beside it.
#pragma once

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

class Communicator;

/// What a back end saw of the traffic. Only the proportions of the delays count, and any may be empty.
class DelaySource {
public:
    virtual Delays of_flow(const FlowRecord& flow) const = 0;
    /// Returns the delays of whichever of the communicator's QPs was furthest behind at each moment.
    virtual Delays of_communicator(std::uint32_t job, const Communicator& group) const = 0;
    /// This stands in where one of those is empty.
    virtual Delays of_job(std::uint32_t job) const = 0;

protected:
    ~DelaySource() = default;
};

/// Returns the delays of each job. The record must have its jobs and flows.
std::vector<Delays> delays_of_jobs(const Scenario& scenario, const RunRecord& record,
                                   const DelaySource& source);

/// Returns what a flow spent beyond the time of its own bytes. A collective's QP counts only while it had
/// data.
Delays delays_of_flow(const Scenario& scenario, const RunRecord& record, const FlowRecord& flow,
                      const DelaySource& source);

}  // namespace pcclab
