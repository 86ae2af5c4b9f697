// Clos fabrics for servers of several GPUs: SimAI's templates, rail-optimised and rail-only.
#pragma once

#include <optional>

#include "topology/generators.hpp"

namespace pcclab::fabric {

struct RailPlan {
    /// A leaf holds the same NIC of several servers, and not all the NICs of a few.
    bool rails = true;
    /// No switch joins two rails.
    bool rail_only = false;
    /// Each NIC has a port in each of two sets of leaves.
    bool dual_tor = false;
    /// No switch joins the two sets.
    bool dual_plane = false;
    /// NICs, where GPUs share them.
    std::uint32_t hosts_per_leaf = 64;
    /// In all. Each plane, and on a rail-only fabric each rail, has an equal part, and its every leaf meets
    /// them all. With 0, the leaves get as many tiers and switches above them as `radix` needs not to block.
    std::uint32_t spines = 0;
    /// A switch's ports at the hosts' link rate; a faster link takes several. With 0 there is no limit.
    std::uint32_t radix = 0;
};

/// How many switches of each kind a plan comes to.
struct RailShape {
    std::int64_t switches() const { return std::int64_t{networks} * (leaves + pods * spines + cores); }
    std::int64_t uplinks() const {
        return std::int64_t{networks} * (std::int64_t{leaves} * leaf_uplinks +
                                         (cores == 0 ? 0 : std::int64_t{pods} * spines * pod_leaves));
    }

    /// The planes times, on a rail-only fabric, the rails. The counts below are of one such network.
    std::uint32_t networks = 1;
    std::uint32_t leaves = 0;
    std::uint32_t leaf_uplinks = 0;
    std::uint32_t pods = 1;
    std::uint32_t pod_leaves = 0;
    /// Of one pod.
    std::uint32_t spines = 0;
    std::uint32_t cores = 0;
};

std::uint32_t separate_networks(const LinkParameters& link_parameters, const RailPlan& plan);
/// Nothing if the radix cannot hold it.
std::optional<RailShape> shape_rails(const LinkParameters& link_parameters, const RailPlan& plan);
/// Numbered as SimAI does: the first set of leaves, the second, and then each network's other switches.
Topology rail_fabric(const LinkParameters& link_parameters, const RailPlan& plan, const RailShape& shape);

}  // namespace pcclab::fabric
