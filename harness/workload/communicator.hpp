#pragma once

#include <unordered_map>
#include <vector>

#include "workload/transport.hpp"

namespace pcclab {

/// How a job's collectives use the network.
struct CollectiveTuning {
    /// Rings, or for sends and receives the channels to each peer. 0 chooses as NCCL does.
    std::uint32_t channels = 0;
    std::uint32_t qps = 1;
    fabric::Priority priority = fabric::default_priority;
};

/// A group of ranks with connections of its own. A rank runs one collective at a time on it.
class Communicator {
public:
    /// A rank's server among the group's, and its place among the group's ranks there.
    struct Seat {
        std::uint32_t server;
        std::uint32_t local;
        std::uint32_t rank;
    };

    /// `id`, under 512, tells apart the job's communicators that have two ranks in common.
    Communicator(std::uint32_t job, std::uint32_t id, std::vector<HostId> hosts,
                 const fabric::Topology& topology, CollectiveTuning tuning);

    std::uint32_t size() const { return static_cast<std::uint32_t>(hosts_.size()); }
    const std::vector<HostId>& hosts() const { return hosts_; }
    const std::vector<std::vector<HostId>>& servers() const { return servers_; }
    Seat seat_of(HostId host) const { return seats_.at(host); }
    /// The most ranks that one server holds.
    std::uint32_t widest() const { return widest_; }
    const CollectiveTuning& tuning() const { return tuning_; }

    Connection connection(bool point_to_point, std::uint32_t channel, HostId from, HostId to,
                          HostId via) const;

private:
    std::uint32_t job_;
    std::uint32_t id_;
    std::vector<HostId> hosts_;
    std::vector<std::vector<HostId>> servers_;
    std::unordered_map<HostId, Seat> seats_;
    std::uint32_t widest_ = 0;
    CollectiveTuning tuning_;
};

}  // namespace pcclab
