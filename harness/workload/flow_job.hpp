// The job of every kind that is a list of flows: incast, permutation, poisson and flows.
#pragma once

#include <unordered_map>

#include "workload/flow_triggers.hpp"
#include "workload/job.hpp"

namespace pcclab {

/// A list of RDMA writes, each on a QP of its own. A flow is finished when its last ACK is back.
class FlowJob final : public Job {
public:
    FlowJob(JobHeader header, std::vector<Flow> flows, FlowTriggers triggers = {});

    AgentFactory begin() const override;
    bool demand(const DemandSink& sink) const override;
    std::span<const Flow> flows() const override { return flows_; }

    Connection connection(std::uint32_t flow) const;
    const FlowTriggers& triggers() const { return triggers_; }

private:
    std::vector<Flow> flows_;
    FlowTriggers triggers_;
    /// Each flow's Connection::turn, which spreads a host's flows over its ports.
    std::vector<std::uint32_t> turns_;
    /// The indices of each host's flows, in the order of their starts. Those that wait for a trigger are
    /// last.
    std::unordered_map<HostId, std::vector<std::uint32_t>> by_source_;
};

}  // namespace pcclab
