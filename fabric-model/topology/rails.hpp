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
    /// Where GPUs share NICs, this counts the NICs.
    std::uint32_t hosts_per_leaf = 64;
    /// The total number of spines. Each plane, and on a rail-only fabric each rail, gets an equal part, and
    /// joins all its leaves to all of those. With 0, there are as many tiers and switches as `radix` needs to
    /// be non-blocking.
    std::uint32_t spines = 0;
    /// A switch's ports at the hosts' link rate; a faster link takes several. With 0 there is no limit.
    std::uint32_t radix = 0;
};

/// The number of switches of each kind that a plan needs.
struct RailShape {
    std::int64_t switches() const { return std::int64_t{networks} * (leaves + pods * spines + cores); }
    std::int64_t uplinks() const {
        return std::int64_t{networks} * (std::int64_t{leaves} * leaf_uplinks +
                                         (cores == 0 ? 0 : std::int64_t{pods} * spines * pod_leaves));
    }

    /// The number of separate networks: the planes, times the rails on a rail-only fabric. The counts below
    /// are for one network.
    std::uint32_t networks = 1;
    std::uint32_t leaves = 0;
    std::uint32_t leaf_uplinks = 0;
    std::uint32_t pods = 1;
    std::uint32_t pod_leaves = 0;
    /// The spines of one pod.
    std::uint32_t spines = 0;
    std::uint32_t cores = 0;
};

std::uint32_t separate_networks(const LinkParameters& params, const RailPlan& plan);
/// Returns nothing if switches of the plan's radix cannot hold the fabric.
std::optional<RailShape> shape_rails(const LinkParameters& params, const RailPlan& plan);
/// Numbers the switches as SimAI does: the first set of leaves, the second, and then each network's other
/// switches.
Topology rail_fabric(const LinkParameters& params, const RailPlan& plan, const RailShape& shape);

}  // namespace pcclab::fabric
