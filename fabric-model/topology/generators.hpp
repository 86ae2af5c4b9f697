#pragma once

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// What every generated fabric needs.
struct LinkParameters {
    std::uint32_t nics() const { return (hosts + gpus_per_nic - 1) / gpus_per_nic; }

    /// The hosts and this many switches, with no links yet.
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
    /// Parallel links between each pair of switches that is joined.
    std::uint32_t uplinks = 1;
    Rate link_rate = 400_Gbps;
    Rate uplink_rate = 400_Gbps;
    Time link_delay = 1us;
    NvLink nvlink;
};

/// Returns the first of them.
inline NodeId add_switches(Topology& topology, std::uint32_t count) {
    topology.switches += count;
    return topology.nodes() - count;
}

/// One switch.
Topology star(const LinkParameters& link_parameters);

/// Leaves first, then spines; every leaf meets every spine. A single leaf needs no spines and gets none.
Topology leaf_spine(const LinkParameters& link_parameters, std::uint32_t hosts_per_leaf,
                    std::uint32_t spines);

/// Al-Fares' three tiers, with as many pods as the hosts need: leaves, then aggregation, then core switches.
/// `radix` is even, and holds radix^3 / 4 NICs. A single pod gets no core.
Topology fat_tree(const LinkParameters& link_parameters, std::uint32_t radix);

}  // namespace pcclab::fabric
