#pragma once

#include <optional>
#include <unordered_map>

#include "workload/job.hpp"

namespace pcclab {

/// A rank waits for `after`, computes, and then takes part in the collective.
struct Step {
    /// The first `steps` steps of another of the rank's streams.
    struct After {
        std::uint32_t stream = 0;
        std::uint64_t steps = 0;
    };

    After after;
    Time compute{};
    std::optional<Collective> collective;
    TrafficClass traffic_class = TrafficClass::dp;
};

/// A job in which each rank runs a program: streams of steps, side by side, with no barrier but the
/// collectives. Steps are made when they are needed, so a long job takes no more memory than a short one.
class ProgramJob : public Job {
public:
    ProgramJob(JobHeader header, std::vector<HostId> hosts);

    std::unique_ptr<Agent> place(HostId host, Transport& transport, Callback finished) const final;
    void demand(const DemandSink& sink) const final;

    virtual std::uint32_t streams() const = 0;
    /// Nothing past the stream's end. A communicator belongs to one stream.
    virtual std::optional<Step> step(std::uint32_t rank, std::uint32_t stream, std::uint64_t index) const = 0;

protected:
    const std::vector<HostId>& hosts() const { return hosts_; }

private:
    std::vector<HostId> hosts_;
    std::unordered_map<HostId, std::uint32_t> rank_of_;
};

/// One collective, again and again, as nccl-tests runs it.
class CollectiveJob final : public ProgramJob {
public:
    CollectiveJob(JobHeader header, Communicator group, Operation operation, Bytes size,
                  std::uint32_t iterations)
        : ProgramJob(std::move(header), group.hosts()),
          group_(std::move(group)),
          shape_{operation, size, group_.size(), iterations} {}

    std::uint32_t streams() const override { return 1; }
    std::optional<Step> step(std::uint32_t rank, std::uint32_t stream, std::uint64_t index) const override;
    std::optional<Benchmark> benchmark() const override { return shape_; }

private:
    Communicator group_;
    Benchmark shape_;
};

}  // namespace pcclab
