#include "topology/generators.hpp"

namespace pcclab::fabric {
namespace {

/// The hosts, joined in order to as many leaves as they fill.
Topology with_leaves(const LinkParameters& link_parameters, std::uint32_t hosts_per_leaf) {
    Topology topology =
        link_parameters.unwired(static_cast<std::uint32_t>(divide_up(link_parameters.hosts, hosts_per_leaf)));
    for (HostId host = 0; host < link_parameters.hosts; ++host) {
        if (topology.nic_owner(host) != host) continue;
        topology.links.insert(topology.links.end(), link_parameters.ports_per_nic,
                              link_parameters.host_link(host, link_parameters.hosts + host / hosts_per_leaf));
    }
    return topology;
}

}  // namespace

Topology star(const LinkParameters& link_parameters) {
    return with_leaves(link_parameters, link_parameters.hosts);
}

Topology leaf_spine(const LinkParameters& link_parameters, std::uint32_t hosts_per_leaf,
                    std::uint32_t spines) {
    Topology topology = with_leaves(link_parameters, hosts_per_leaf);
    if (topology.switches == 1) return topology;
    const NodeId first_spine = add_switches(topology, spines);
    for (NodeId leaf = link_parameters.hosts; leaf < first_spine; ++leaf) {
        for (std::uint32_t spine = 0; spine < spines; ++spine) {
            link_parameters.join(topology, leaf, first_spine + spine);
        }
    }
    return topology;
}

Topology fat_tree(const LinkParameters& link_parameters, std::uint32_t radix) {
    const std::uint32_t half = radix / 2;
    Topology topology = with_leaves(link_parameters, half * link_parameters.gpus_per_nic);
    const std::uint32_t leaves = topology.switches;
    const auto pods = static_cast<std::uint32_t>(divide_up(leaves, half));

    const NodeId first_aggregation = add_switches(topology, pods * half);
    for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) {
        for (std::uint32_t i = 0; i < half; ++i) {
            link_parameters.join(topology, link_parameters.hosts + leaf,
                                 first_aggregation + leaf / half * half + i);
        }
    }
    if (pods == 1) return topology;

    const NodeId first_core = add_switches(topology, half * half);
    for (std::uint32_t aggregation = 0; aggregation < pods * half; ++aggregation) {
        for (std::uint32_t i = 0; i < half; ++i) {
            link_parameters.join(topology, first_aggregation + aggregation,
                                 first_core + aggregation % half * half + i);
        }
    }
    return topology;
}

}  // namespace pcclab::fabric
