#include "topology/rails.hpp"

namespace pcclab::fabric {
namespace {

std::uint32_t rail_count(const LinkParameters& params, const RailPlan& plan) {
    return plan.rails ? std::min(params.gpus_per_server / params.gpus_per_nic, params.nics()) : 1;
}

std::uint32_t leaves_in_a_set(const LinkParameters& params, const RailPlan& plan) {
    const std::uint32_t rails = rail_count(params, plan);
    return rails *
           static_cast<std::uint32_t>(divide_up(params.nics(), std::int64_t{rails} * plan.hosts_per_leaf));
}

/// Returns the fewest switches of `ports` ports that can share equally the `links` of each of `senders`.
std::uint32_t fewest_above(std::uint32_t senders, std::uint32_t links, std::uint32_t ports) {
    std::uint32_t count = 1;
    while (links % count != 0 || std::int64_t{senders} * (links / count) > ports) ++count;
    return count;
}

}  // namespace

std::uint32_t separate_networks(const LinkParameters& params, const RailPlan& plan) {
    return (plan.dual_plane ? 2 : 1) * (plan.rail_only ? rail_count(params, plan) : 1);
}

std::optional<RailShape> shape_rails(const LinkParameters& params, const RailPlan& plan) {
    RailShape shape{separate_networks(params, plan)};
    shape.leaves = shape.pod_leaves =
        leaves_in_a_set(params, plan) * (plan.dual_tor ? 2 : 1) / shape.networks;
    // This converts a number of host-rate ports to the number of uplink bundles with the same bandwidth.
    const auto as_uplinks = [&](double host_ports) {
        return std::min<double>(
            host_ports * params.link_rate.gbps() / (params.uplink_rate.gbps() * params.uplinks),
            max_ports_per_switch);
    };
    constexpr double rounding = 1e-9;
    const double down = plan.hosts_per_leaf * params.ports_per_nic;
    const double radix = plan.radix == 0 ? INFINITY : plan.radix;
    if (down > radix) return std::nullopt;
    const auto ports = static_cast<std::uint32_t>(as_uplinks(radix) + rounding);
    const auto spare = static_cast<std::uint32_t>(as_uplinks(radix - down) + rounding);
    if (plan.spines != 0) {
        shape.spines = shape.leaf_uplinks = plan.spines / shape.networks;
        return shape.spines <= spare && shape.leaves <= ports ? std::optional{shape} : std::nullopt;
    }
    if (shape.leaves == 1) return shape;

    shape.leaf_uplinks = std::min(spare, static_cast<std::uint32_t>(std::ceil(as_uplinks(down) - rounding)));
    if (shape.leaf_uplinks == 0 || ports < 2) return std::nullopt;
    if (shape.leaves <= ports) {
        shape.spines = fewest_above(shape.leaves, shape.leaf_uplinks, ports);
        return shape;
    }
    shape.pod_leaves = ports / 2;
    shape.pods = static_cast<std::uint32_t>(divide_up(shape.leaves, shape.pod_leaves));
    if (shape.pods > ports) return std::nullopt;
    shape.spines = shape.leaf_uplinks;
    shape.cores = fewest_above(shape.pods, shape.spines * shape.pod_leaves, ports);
    return shape;
}

Topology rail_fabric(const LinkParameters& params, const RailPlan& plan, const RailShape& shape) {
    const std::uint32_t rails = rail_count(params, plan);
    const std::uint32_t per_set = leaves_in_a_set(params, plan);
    const std::uint32_t sets = plan.dual_tor ? 2 : 1;
    Topology topology = params.unwired(sets * per_set);
    for (std::uint32_t nic = 0; nic < params.nics(); ++nic) {
        const std::uint32_t leaf = nic / (rails * plan.hosts_per_leaf) * rails + nic % rails;
        for (std::uint32_t set = 0; set < sets; ++set) {
            topology.links.insert(
                topology.links.end(), params.ports_per_nic,
                params.host_link(nic * params.gpus_per_nic, params.hosts + set * per_set + leaf));
        }
    }

    const std::uint32_t apart = plan.rail_only ? rails : 1;
    std::vector<std::vector<NodeId>> networks(shape.networks);
    for (std::uint32_t leaf = 0; leaf < sets * per_set; ++leaf) {
        networks[(plan.dual_plane ? leaf / per_set : 0) * apart + leaf % apart].push_back(params.hosts +
                                                                                          leaf);
    }
    for (const std::vector<NodeId>& leaves : networks) {
        const NodeId first_spine = add_switches(topology, shape.pods * shape.spines);
        const NodeId first_core = add_switches(topology, shape.cores);
        for (std::uint32_t leaf = 0; leaf < leaves.size(); ++leaf) {
            for (std::uint32_t up = 0; up < shape.leaf_uplinks; ++up)
                params.join(topology, leaves[leaf],
                            first_spine + leaf / shape.pod_leaves * shape.spines + up % shape.spines);
        }
        for (std::uint32_t spine = 0; shape.cores != 0 && spine < shape.pods * shape.spines; ++spine) {
            for (std::uint32_t up = 0; up < shape.pod_leaves; ++up)
                params.join(topology, first_spine + spine,
                            first_core + (spine * shape.pod_leaves + up) % shape.cores);
        }
    }
    return topology;
}

}  // namespace pcclab::fabric
