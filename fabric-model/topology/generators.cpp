#include "topology/generators.hpp"

#include <cassert>

namespace pcclab::fabric {
namespace {

/// Returns the hosts, joined in order to as many leaves as they fill.
Topology with_leaves(const LinkParameters& params, std::uint32_t hosts_per_leaf) {
    Topology topology = params.unwired(static_cast<std::uint32_t>(divide_up(params.hosts, hosts_per_leaf)));
    for (HostId host = 0; host < params.hosts; ++host) {
        if (topology.nic_owner(host) != host) continue;
        topology.links.insert(topology.links.end(), params.ports_per_nic,
                              params.host_link(host, params.hosts + host / hosts_per_leaf));
    }
    return topology;
}

}  // namespace

Topology star(const LinkParameters& params) {
    return with_leaves(params, params.hosts);
}

Topology leaf_spine(const LinkParameters& params, std::uint32_t hosts_per_leaf, std::uint32_t spines) {
    Topology topology = with_leaves(params, hosts_per_leaf);
    if (topology.switches == 1) return topology;
    const NodeId first_spine = add_switches(topology, spines);
    for (NodeId leaf = params.hosts; leaf < first_spine; ++leaf) {
        for (std::uint32_t spine = 0; spine < spines; ++spine) {
            params.join(topology, leaf, first_spine + spine);
        }
    }
    return topology;
}

Topology fat_tree(const LinkParameters& params, std::uint32_t radix) {
    assert(radix % 2 == 0 && params.nics() <= radix * radix * radix / 4 &&
           "the radix is even, and holds the NICs");
    const std::uint32_t half = radix / 2;
    Topology topology = with_leaves(params, half * params.gpus_per_nic);
    const std::uint32_t leaves = topology.switches;
    const auto pods = static_cast<std::uint32_t>(divide_up(leaves, half));

    const NodeId first_aggregation = add_switches(topology, pods * half);
    for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) {
        for (std::uint32_t i = 0; i < half; ++i) {
            params.join(topology, params.hosts + leaf, first_aggregation + leaf / half * half + i);
        }
    }
    if (pods == 1) return topology;

    const NodeId first_core = add_switches(topology, half * half);
    for (std::uint32_t aggregation = 0; aggregation < pods * half; ++aggregation) {
        for (std::uint32_t i = 0; i < half; ++i) {
            params.join(topology, first_aggregation + aggregation,
                        first_core + aggregation % half * half + i);
        }
    }
    return topology;
}

}  // namespace pcclab::fabric
