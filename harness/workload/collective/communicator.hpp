// NCCL's communicator: a group of ranks, where they are, and the connections between them.
#pragma once

#include <unordered_map>
#include <vector>

#include "workload/transport.hpp"

namespace pcclab {

/// Each kind has connections of its own. `pairs` carry sends and receives, and `phased` the algorithms that
/// run in several batches.
enum class ConnectionKind : std::uint8_t { ring, pairs, tree, phased };
inline constexpr std::uint32_t connection_kinds = 4;
/// Each communicator has a range of this many connection ids.
inline constexpr std::uint32_t connections_per_communicator = connection_kinds * max_channels;

/// How a job's connections use the network.
struct ConnectionOptions {
    std::uint32_t qps = 1;
    fabric::Priority priority = fabric::default_priority;
    /// With PXN, a send crosses NVLink to the GPU on the destination's rail, and leaves by that GPU's NIC.
    bool pxn = true;
    /// Each message is split over all of a connection's QPs. Otherwise messages take them in turn.
    bool splits = false;
};

inline constexpr std::uint32_t max_communicator_ids = 256;

/// A group of ranks with connections of its own. A rank runs one collective at a time on it.
class Communicator {
public:
    /// A rank's server among the group's, and its place among the group's ranks there.
    struct Location {
        std::uint32_t server;
        std::uint32_t local;
        std::uint32_t rank;
        /// The number of ranks in the servers before this rank's.
        std::uint32_t ranks_before = 0;
    };

    /// `id` tells apart the job's communicators that have two ranks in common. `serial` tells apart all of
    /// them.
    Communicator(std::uint32_t job, std::uint32_t id, std::vector<HostId> hosts,
                 const fabric::Topology& topology, ConnectionOptions options, std::uint32_t serial = 0);

    std::uint32_t id() const { return id_; }
    bool contains(HostId host) const { return locations_.contains(host); }
    std::uint32_t serial() const { return serial_; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(hosts_.size()); }
    const std::vector<HostId>& hosts() const { return hosts_; }
    const std::vector<std::vector<HostId>>& servers() const { return servers_; }
    Location location_of(HostId host) const { return locations_.at(host); }
    /// Returns the most ranks that one server holds.
    std::uint32_t widest() const { return widest_; }
    bool is_even() const { return servers_.size() * widest_ == size(); }
    /// Returns how many NICs the ranks of the widest server have.
    std::uint32_t nics() const { return widest_ / gpus_per_nic_in(widest_); }
    /// Returns the place, among a server's ranks, of the one whose NIC a channel uses. Successive channels
    /// take successive NICs.
    std::uint32_t entry(std::size_t server, std::uint32_t channel) const;
    bool stays_in_server(const Connection& connection) const {
        return connection.from / gpus_per_server_ == connection.to / gpus_per_server_;
    }

    /// Returns a connection that leaves by the NIC of `via`.
    Connection connection(ConnectionKind kind, std::uint32_t channel, HostId from, HostId to,
                          HostId via) const;
    /// Returns the connection of a send, which uses PXN where it can.
    Connection connection(std::uint32_t channel, HostId from, HostId to) const;

private:
    std::uint32_t gpus_per_nic_in(std::uint32_t width) const {
        return width % gpus_per_nic_ == 0 ? gpus_per_nic_ : 1;
    }

    std::uint32_t job_;
    std::uint32_t id_;
    std::uint32_t serial_;
    std::vector<HostId> hosts_;
    std::vector<std::vector<HostId>> servers_;
    std::unordered_map<HostId, Location> locations_;
    std::uint32_t widest_ = 0;
    std::uint32_t gpus_per_server_;
    /// This is 1 unless ranks of the group share a NIC.
    std::uint32_t gpus_per_nic_ = 1;
    ConnectionOptions options_;
};

}  // namespace pcclab
