#include "topology/shapes.hpp"

#include <cassert>

namespace pcclab::fabric {
namespace {

/// Joins each of the `count` switches of level `level - 1` to n of the next.
void join_levels(Topology& topology, const LinkParameters& params, std::uint32_t n, std::uint32_t level,
                 std::uint32_t count) {
    std::uint32_t weight = 1;
    for (std::uint32_t digit = 1; digit < level; ++digit) weight *= n;
    const NodeId first = params.hosts + (level - 1) * count;
    for (std::uint32_t lower = 0; lower < count; ++lower) {
        for (std::uint32_t x = 0; x < n; ++x)
            params.join(topology, first + lower,
                        first + count + lower / (weight * n) * weight * n + lower % weight * n + x);
    }
}

void join_group(Topology& topology, const LinkParameters& params, NodeId first, std::uint32_t routers) {
    for (NodeId a = first; a < first + routers; ++a) {
        for (NodeId b = a + 1; b < first + routers; ++b) params.join(topology, a, b);
    }
}

}  // namespace

Topology bcube(const LinkParameters& params, std::uint32_t n, std::uint32_t levels) {
    const std::uint32_t per_level = params.hosts / n;
    Topology topology = params.unwired(levels * per_level);
    for (HostId host = 0; host < params.hosts; ++host) {
        for (std::uint32_t level = 0, weight = 1; level < levels; ++level, weight *= n) {
            topology.links.push_back(params.host_link(
                host, params.hosts + level * per_level + host / (weight * n) * weight + host % weight));
        }
    }
    return topology;
}

Topology zcube(const LinkParameters& params, std::uint32_t n, std::uint32_t levels) {
    Topology topology = bcube(params, n, levels);
    for (std::uint32_t level = 1; level < levels; ++level)
        join_levels(topology, params, n, level, params.hosts / n);
    return topology;
}

Topology partial_zcube(const LinkParameters& params, std::uint32_t n) {
    assert(n % 2 == 0 && "a partial ZCube has an even n");
    // Two levels of a larger cube are its pods.
    Topology topology = zcube(params, n, 2);
    const std::uint32_t cores = n * n / 2;
    const NodeId first_core = add_switches(topology, cores);
    for (std::uint32_t upper = 0; upper < n * n; ++upper) {
        for (std::uint32_t x = 0; x < n; ++x)
            params.join(topology, first_core - n * n + upper, first_core + (upper % n * n + x) % cores);
    }
    return topology;
}

Topology dragonfly(const LinkParameters& params, const DragonflyPlan& plan) {
    assert(params.hosts <= plan.hosts() && "the routers hold the hosts");
    const std::uint32_t routers = plan.routers_per_group;
    Topology topology = params.unwired(plan.groups * routers);
    for (HostId host = 0; host < params.hosts; ++host)
        topology.links.push_back(params.host_link(host, params.hosts + host / plan.hosts_per_router));
    for (std::uint32_t group = 0; group < plan.groups; ++group)
        join_group(topology, params, params.hosts + group * routers, routers);
    for (Link& link : topology.links) link.in_rack = true;

    // A group deals its global ports to the groups after it, in round-robin order.
    const std::uint32_t others = plan.groups - 1;
    const auto router_towards = [&](std::uint32_t from, std::uint32_t to, std::uint32_t copy) {
        const std::uint32_t port = copy * others + (to + others - from) % plan.groups;
        return params.hosts + from * routers + port / plan.global_links;
    };
    for (std::uint32_t from = 0; from < plan.groups; ++from) {
        for (std::uint32_t to = from + 1; to < plan.groups; ++to) {
            for (std::uint32_t copy = 0; copy < routers * plan.global_links / others; ++copy)
                params.join(topology, router_towards(from, to, copy), router_towards(to, from, copy));
        }
    }
    return topology;
}

Topology torus(const LinkParameters& params, std::span<const std::uint32_t> dimensions) {
    Topology topology = params.unwired(0);
    std::uint32_t stride = 1;
    for (const std::uint32_t size : dimensions) {
        for (HostId host = 0; host < params.hosts; ++host) {
            const std::uint32_t place = host / stride % size;
            if (place + 1 < size) topology.links.push_back(params.host_link(host, host + stride));
            if (place + 1 == size && size > 2)
                topology.links.push_back(params.host_link(host, host - place * stride));
        }
        stride *= size;
    }
    return topology;
}

}  // namespace pcclab::fabric
