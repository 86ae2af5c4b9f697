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
/// Of all hosts together.
inline constexpr std::uint32_t max_endpoints = 1U << 20;
inline constexpr std::uint32_t max_gpus_per_server = 128;
inline constexpr Rate slowest_link = 1_Mbps;
inline constexpr Rate fastest_link = 16000_Gbps;
inline constexpr Time shortest_delay = 1ns;
inline constexpr Time longest_delay = 100ms;

/// Full duplex. Two nodes may have several.
struct Link {
    NodeId a = 0;
    NodeId b = 0;
    Rate rate;
    Time delay{};
    /// The chance that a packet is lost.
    double loss = 0;
    /// Packets go only from `a` to `b`. Pause and credit frames still go back.
    bool one_way = false;
    /// Its generator knows that it is short enough for copper.
    bool in_rack = false;
};

/// From GPU to GPU, each way.
struct NvLink {
    Rate rate = 2880_Gbps;
    Time delay = 50ns;
};

struct Topology {
    std::uint32_t nodes() const { return hosts + switches; }
    bool is_switch(NodeId node) const { return node >= hosts; }
    std::uint32_t servers() const { return (hosts + gpus_per_server - 1) / gpus_per_server; }
    std::uint32_t server_of(HostId host) const { return host / gpus_per_server; }
    /// The host whose links this one uses.
    HostId nic_owner(HostId host) const { return host - host % gpus_per_server % gpus_per_nic; }
    /// The number by which people know the node: its id in the file, if there was one.
    std::uint32_t id_of(NodeId node) const { return file_ids.empty() ? node : file_ids[node]; }
    std::string name_of(NodeId node) const {
        if (node >= first_relay())
            return "the relay in host " + std::to_string(id_of(relaying[node - first_relay()]));
        return (is_switch(node) ? "switch " : "host ") + std::to_string(id_of(node));
    }

    NodeId first_relay() const { return nodes() - static_cast<std::uint32_t>(relaying.size()); }
    /// The node at which this one's cables end: itself, or the relay inside it.
    NodeId cabled(NodeId node) const {
        const auto found = std::ranges::lower_bound(relaying, node);
        return found != relaying.end() && *found == node
                   ? first_relay() + static_cast<NodeId>(found - relaying.begin())
                   : node;
    }
    /// What was bought: without the relays, and the links that lead to them from within.
    std::uint32_t boxes() const { return first_relay() - hosts; }
    std::size_t cables() const { return links.size() - inner_links; }

    std::uint32_t hosts = 0;
    std::uint32_t switches = 0;
    std::uint32_t gpus_per_server = 1;
    /// With more than 1, only the first GPU of each such group has links.
    std::uint32_t gpus_per_nic = 1;
    std::vector<Link> links;
    NvLink nvlink;
    std::vector<std::uint32_t> file_ids;
    /// Hosts pass on what is meant for others. To run so, a topology goes through with_relays().
    bool hosts_relay = false;
    /// Routes follow up*/down* and not the shortest paths, so that flow control cannot deadlock.
    bool up_down = false;
    /// In order, the hosts that the last switches are inside of. The last links lead to those.
    std::vector<HostId> relaying;
    std::uint32_t inner_links = 0;
};

}  // namespace pcclab::fabric
