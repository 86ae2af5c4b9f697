// A fabric as a plain graph.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "units/units.hpp"

namespace pcclab::fabric {

/// Hosts come first, from 0, and then the switches.
using NodeId = std::uint32_t;
/// A host is one GPU with its NIC.
using HostId = NodeId;

inline constexpr std::uint32_t max_hosts = 1U << 17;
inline constexpr std::uint32_t max_switches = 1U << 14;
inline constexpr std::uint32_t max_links = 1U << 20;
inline constexpr std::uint32_t max_ports_per_switch = 1U << 14;
inline constexpr std::uint32_t max_ports_per_host = 64;
/// The limit on the ports of all hosts together.
inline constexpr std::uint32_t max_endpoints = 1U << 20;
inline constexpr std::uint32_t max_planes = 8;
inline constexpr std::uint32_t max_gpus_per_server = 128;
inline constexpr Rate slowest_link = 1_Mbps;
inline constexpr Rate fastest_link = 16000_Gbps;
inline constexpr Time shortest_delay = 1ns;
inline constexpr Time longest_delay = 100ms;

/// A link is full duplex unless it is `one_way`. Two nodes may have several links.
struct Link {
    NodeId a = 0;
    NodeId b = 0;
    Rate rate;
    Time delay{};
    /// The chance that a packet is lost.
    double loss = 0;
    /// Packets go only from `a` to `b`. Pause and credit frames still go back.
    bool one_way = false;
    /// The generator knows that the link is short enough for copper.
    bool in_rack = false;
};

/// The rate and delay from GPU to GPU, in each direction.
struct NvLink {
    Rate rate = 2880_Gbps;
    Time delay = 50ns;
};

struct Topology {
    std::uint32_t nodes() const { return hosts + switches; }
    bool is_switch(NodeId node) const { return node >= hosts; }
    std::uint32_t servers() const { return (hosts + gpus_per_server - 1) / gpus_per_server; }
    std::uint32_t server_of(HostId host) const { return host / gpus_per_server; }
    /// Returns the host whose links this one uses.
    HostId nic_owner(HostId host) const { return host - host % gpus_per_server % gpus_per_nic; }
    /// Returns the number by which users know the node, which is its id in the topology file if there was
    /// one.
    std::uint32_t id_of(NodeId node) const { return file_ids.empty() ? node : file_ids[node]; }
    std::string name_of(NodeId node) const {
        if (node >= first_relay())
            return "the relay in host " + std::to_string(id_of(relaying[node - first_relay()]));
        return (is_switch(node) ? "switch " : "host ") + std::to_string(id_of(node));
    }

    NodeId first_relay() const { return nodes() - static_cast<std::uint32_t>(relaying.size()); }
    /// Returns the node at which this one's cables end: itself, or the relay inside it.
    NodeId cabled(NodeId node) const {
        const auto found = std::ranges::lower_bound(relaying, node);
        return found != relaying.end() && *found == node
                   ? first_relay() + static_cast<NodeId>(found - relaying.begin())
                   : node;
    }
    /// These count the switches and cables that are bought, so they leave out the relays and the links inside
    /// hosts.
    std::uint32_t bought_switches() const { return first_relay() - hosts; }
    std::size_t cables() const { return links.size() - inner_links; }

    std::uint32_t hosts = 0;
    std::uint32_t switches = 0;
    std::uint32_t gpus_per_server = 1;
    /// With more than 1, only the first GPU of each such group has links.
    std::uint32_t gpus_per_nic = 1;
    std::vector<Link> links;
    NvLink nvlink;
    std::vector<std::uint32_t> file_ids;
    /// Hosts forward traffic for others. Such a topology must go through with_relays() before it is run.
    bool hosts_relay = false;
    /// Routes follow up*/down* and not the shortest paths, so that flow control cannot deadlock.
    bool up_down = false;
    /// The hosts that have a relay, sorted. Their relays are the last switches, in this order, and the last
    /// `inner_links` links join hosts to them.
    std::vector<HostId> relaying;
    std::uint32_t inner_links = 0;
    /// With more than 1, the switches are so many copies of one fabric, and a NIC has a port on each.
    std::uint32_t planes = 1;
};

}  // namespace pcclab::fabric
