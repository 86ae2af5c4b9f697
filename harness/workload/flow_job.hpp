#pragma once

#include <unordered_map>

#include "workload/job.hpp"

namespace pcclab {

/// A list of RDMA writes, each on a QP of its own. A flow is finished when its last ACK is back.
class FlowJob final : public Job {
public:
    FlowJob(JobHeader header, std::vector<Flow> flows);

    Placer begin() const override;
    void demand(const DemandSink& sink) const override;
    std::span<const Flow> flows() const override { return flows_; }

    Connection connection(std::uint32_t flow) const;

private:
    std::vector<Flow> flows_;
    std::vector<std::uint32_t> turns_;
    /// Each host's flows, by start.
    std::unordered_map<HostId, std::vector<std::uint32_t>> by_source_;
};

}  // namespace pcclab
