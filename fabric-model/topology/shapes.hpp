// Generators of fabrics other than a Clos. Each NIC serves one GPU, and `params.hosts` must be the number
// that the shape holds, unless a function says otherwise.
#pragma once

#include <span>

#include "topology/generators.hpp"

namespace pcclab::fabric {

/// Builds Guo et al.'s BCube, with n^levels hosts and `levels` levels of n^(levels-1) switches. A host's
/// switch at a level is the host's number without that base-n digit.
Topology bcube(const LinkParameters& params, std::uint32_t n, std::uint32_t levels);
/// Builds Yan et al.'s ZCube: a BCube with each switch joined to n of the next level, so that no host need
/// forward.
Topology zcube(const LinkParameters& params, std::uint32_t n, std::uint32_t levels);
/// Builds n pods of a two-level ZCube under n^2/2 cores.
Topology partial_zcube(const LinkParameters& params, std::uint32_t n);

/// The members are Kim et al.'s p, a, h and g.
struct DragonflyPlan {
    std::int64_t hosts() const { return std::int64_t{hosts_per_router} * routers_per_group * groups; }
    std::uint32_t most_groups() const { return routers_per_group * global_links + 1; }

    std::uint32_t hosts_per_router = 1;
    std::uint32_t routers_per_group = 2;
    /// The global links of one router.
    std::uint32_t global_links = 1;
    std::uint32_t groups = 3;
};

/// There may be fewer hosts than the plan holds, and they fill the first routers. Every two groups get the
/// same number of links, which is as many as fit.
Topology dragonfly(const LinkParameters& params, const DragonflyPlan& plan);

/// Links hosts directly, with the first dimension counting fastest. A dimension of 2 has one link, not two.
Topology torus(const LinkParameters& params, std::span<const std::uint32_t> dimensions);

}  // namespace pcclab::fabric
