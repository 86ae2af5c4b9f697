// What all topology generators share, and the generators of plain Clos fabrics.
#pragma once

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// The sizes, rates and delays that every generator takes.
struct LinkParameters {
    std::uint32_t nics() const { return (hosts + gpus_per_nic - 1) / gpus_per_nic; }

    /// Returns the hosts and this many switches, with no links yet.
    Topology unwired(std::uint32_t switches) const {
        return {hosts, switches, gpus_per_server, gpus_per_nic, {}, nvlink};
    }
    Link host_link(HostId host, NodeId node) const { return {host, node, link_rate, link_delay}; }
    void join(Topology& topology, NodeId lower, NodeId upper) const {
        topology.links.insert(topology.links.end(), uplinks, {lower, upper, uplink_rate, link_delay});
    }

    std::uint32_t hosts = 0;
    std::uint32_t gpus_per_server = 1;
    std::uint32_t gpus_per_nic = 1;
    std::uint32_t ports_per_nic = 1;
    /// The number of parallel links between each pair of switches that is joined.
    std::uint32_t uplinks = 1;
    Rate link_rate = 400_Gbps;
    Rate uplink_rate = 400_Gbps;
    Time link_delay = 1us;
    NvLink nvlink;
};

/// Adds switches, and returns the id of the first.
inline NodeId add_switches(Topology& topology, std::uint32_t count) {
    topology.switches += count;
    return topology.nodes() - count;
}

/// Joins all hosts to one switch.
Topology star(const LinkParameters& params);

/// Joins every leaf to every spine. Leaves are numbered before spines. A single leaf gets no spines.
Topology leaf_spine(const LinkParameters& params, std::uint32_t hosts_per_leaf, std::uint32_t spines);

/// Builds Al-Fares' three tiers, with as many pods as the hosts need. Leaves are numbered first, then
/// aggregation switches, then cores. The fabric holds up to radix^3 / 4 NICs. A single pod gets no core.
Topology fat_tree(const LinkParameters& params, std::uint32_t radix);

}  // namespace pcclab::fabric
