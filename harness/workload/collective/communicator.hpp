#pragma once

#include <unordered_map>
#include <vector>

#include "workload/transport.hpp"

namespace pcclab {

/// A communicator's connections, of which each kind has its own.
enum class Pattern : std::uint8_t { ring, pairs, tree, phased };

/// How a job's connections use the network.
struct ConnectionOptions {
    std::uint32_t qps = 1;
    fabric::Priority priority = fabric::default_priority;
    /// Sends and receives cross NVLink to the GPU on the destination's rail, and leave by its NIC.
    bool pxn = true;
};

inline constexpr std::uint32_t max_communicator_ids = 256;

/// A group of ranks with connections of its own. A rank runs one collective at a time on it.
class Communicator {
public:
    /// A rank's server among the group's, and its place among the group's ranks there.
    struct Seat {
        std::uint32_t server;
        std::uint32_t local;
        std::uint32_t rank;
        /// Those of the servers before its own.
        std::uint32_t ranks_before = 0;
    };

    /// `id` tells apart the job's communicators that have two ranks in common.
    Communicator(std::uint32_t job, std::uint32_t id, std::vector<HostId> hosts,
                 const fabric::Topology& topology, ConnectionOptions options);

    std::uint32_t size() const { return static_cast<std::uint32_t>(hosts_.size()); }
    const std::vector<HostId>& hosts() const { return hosts_; }
    const std::vector<std::vector<HostId>>& servers() const { return servers_; }
    Seat seat_of(HostId host) const { return seats_.at(host); }
    /// The most ranks that one server holds.
    std::uint32_t widest() const { return widest_; }
    bool is_even() const { return servers_.size() * widest_ == size(); }

    /// A ring's or a tree's connection, which leaves by the NIC of `via`.
    Connection connection(Pattern pattern, std::uint32_t channel, HostId from, HostId to, HostId via) const;
    /// A send's.
    Connection connection(std::uint32_t channel, HostId from, HostId to) const;

private:
    std::uint32_t job_;
    std::uint32_t id_;
    std::vector<HostId> hosts_;
    std::vector<std::vector<HostId>> servers_;
    std::unordered_map<HostId, Seat> seats_;
    std::uint32_t widest_ = 0;
    std::uint32_t gpus_per_server_;
    ConnectionOptions options_;
};

}  // namespace pcclab
