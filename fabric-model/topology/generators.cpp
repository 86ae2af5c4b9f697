#include "topology/generators.hpp"

namespace pcclab::fabric {
namespace {

/// The hosts, joined in order to as many leaves as they fill.
Topology with_leaves(const Plant& plant, std::uint32_t hosts_per_leaf) {
    Topology topology = plant.unwired(static_cast<std::uint32_t>(divide_up(plant.hosts, hosts_per_leaf)));
    for (HostId host = 0; host < plant.hosts; ++host) {
        if (topology.nic_owner(host) != host) continue;
        topology.links.insert(topology.links.end(), plant.ports_per_nic,
                              plant.host_link(host, plant.hosts + host / hosts_per_leaf));
    }
    return topology;
}

}  // namespace

Topology star(const Plant& plant) {
    return with_leaves(plant, plant.hosts);
}

Topology leaf_spine(const Plant& plant, std::uint32_t hosts_per_leaf, std::uint32_t spines) {
    Topology topology = with_leaves(plant, hosts_per_leaf);
    if (topology.switches == 1) return topology;
    const NodeId first_spine = add_switches(topology, spines);
    for (NodeId leaf = plant.hosts; leaf < first_spine; ++leaf) {
        for (std::uint32_t spine = 0; spine < spines; ++spine) {
            plant.join(topology, leaf, first_spine + spine);
        }
    }
    return topology;
}

Topology fat_tree(const Plant& plant, std::uint32_t radix) {
    const std::uint32_t half = radix / 2;
    Topology topology = with_leaves(plant, half * plant.gpus_per_nic);
    const std::uint32_t leaves = topology.switches;
    const auto pods = static_cast<std::uint32_t>(divide_up(leaves, half));

    const NodeId first_aggregation = add_switches(topology, pods * half);
    for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) {
        for (std::uint32_t i = 0; i < half; ++i) {
            plant.join(topology, plant.hosts + leaf, first_aggregation + leaf / half * half + i);
        }
    }
    if (pods == 1) return topology;

    const NodeId first_core = add_switches(topology, half * half);
    for (std::uint32_t aggregation = 0; aggregation < pods * half; ++aggregation) {
        for (std::uint32_t i = 0; i < half; ++i) {
            plant.join(topology, first_aggregation + aggregation, first_core + aggregation % half * half + i);
        }
    }
    return topology;
}

}  // namespace pcclab::fabric
