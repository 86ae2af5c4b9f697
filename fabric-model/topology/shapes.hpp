// Fabrics that are no Clos. Each NIC serves one GPU, and `plant.hosts` is what the shape holds unless said
// otherwise.
#pragma once

#include <span>

#include "topology/generators.hpp"

namespace pcclab::fabric {

/// Guo et al.'s, with `levels` levels of n^(levels-1) switches and n^levels hosts. A host's switch at a level
/// is its own number without that base-n digit.
Topology bcube(const LinkParameters& link_parameters, std::uint32_t n, std::uint32_t levels);
/// Yan et al.'s: a BCube with each switch joined to n of the next level, so that no host need forward.
Topology zcube(const LinkParameters& link_parameters, std::uint32_t n, std::uint32_t levels);
/// n pods of a two-level ZCube under n^2/2 cores. n is even.
Topology partial_zcube(const LinkParameters& link_parameters, std::uint32_t n);

/// Kim et al.'s p, a, h and g.
struct DragonflyPlan {
    std::int64_t hosts() const { return std::int64_t{hosts_per_router} * routers_per_group * groups; }
    std::uint32_t most_groups() const { return routers_per_group * global_links + 1; }

    std::uint32_t hosts_per_router = 1;
    std::uint32_t routers_per_group = 2;
    /// Of a router.
    std::uint32_t global_links = 1;
    std::uint32_t groups = 3;
};

/// The hosts fill the first routers. Every two groups get as many links as all pairs can have.
Topology dragonfly(const LinkParameters& link_parameters, const DragonflyPlan& plan);

/// Hosts alone, the first dimension counting fastest. A dimension of 2 has one link, not two.
Topology torus(const LinkParameters& link_parameters, std::span<const std::uint32_t> dimensions);

}  // namespace pcclab::fabric
