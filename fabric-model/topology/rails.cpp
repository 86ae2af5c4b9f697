#include "topology/rails.hpp"

namespace pcclab::fabric {
namespace {

std::uint32_t rail_count(const Plant& plant, const RailPlan& plan) {
    return plan.rails ? std::min(plant.gpus_per_server / plant.gpus_per_nic, plant.nics()) : 1;
}

std::uint32_t leaves_in_a_set(const Plant& plant, const RailPlan& plan) {
    const std::uint32_t rails = rail_count(plant, plan);
    return rails *
           static_cast<std::uint32_t>(divide_up(plant.nics(), std::int64_t{rails} * plan.hosts_per_leaf));
}

/// The fewest switches of `ports` ports that can share equally the `links` of each of `senders`.
std::uint32_t fewest_above(std::uint32_t senders, std::uint32_t links, std::uint32_t ports) {
    std::uint32_t count = 1;
    while (links % count != 0 || std::int64_t{senders} * (links / count) > ports) ++count;
    return count;
}

}  // namespace

std::uint32_t separate_networks(const Plant& plant, const RailPlan& plan) {
    return (plan.dual_plane ? 2 : 1) * (plan.rail_only ? rail_count(plant, plan) : 1);
}

std::optional<RailShape> shape_rails(const Plant& plant, const RailPlan& plan) {
    RailShape shape{separate_networks(plant, plan)};
    shape.leaves = shape.pod_leaves = leaves_in_a_set(plant, plan) * (plan.dual_tor ? 2 : 1) / shape.networks;
    // Ports, counted in what joins two switches.
    const auto as_uplinks = [&](double host_ports) {
        return std::min<double>(
            host_ports * plant.link_rate.gbps() / (plant.uplink_rate.gbps() * plant.uplinks),
            max_ports_per_switch);
    };
    constexpr double rounding = 1e-9;
    const double down = plan.hosts_per_leaf * plant.ports_per_nic;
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

Topology rail_fabric(const Plant& plant, const RailPlan& plan, const RailShape& shape) {
    const std::uint32_t rails = rail_count(plant, plan);
    const std::uint32_t per_set = leaves_in_a_set(plant, plan);
    const std::uint32_t sets = plan.dual_tor ? 2 : 1;
    Topology topology = plant.unwired(sets * per_set);
    for (std::uint32_t nic = 0; nic < plant.nics(); ++nic) {
        const std::uint32_t leaf = nic / (rails * plan.hosts_per_leaf) * rails + nic % rails;
        for (std::uint32_t set = 0; set < sets; ++set) {
            topology.links.insert(
                topology.links.end(), plant.ports_per_nic,
                plant.host_link(nic * plant.gpus_per_nic, plant.hosts + set * per_set + leaf));
        }
    }

    const std::uint32_t apart = plan.rail_only ? rails : 1;
    std::vector<std::vector<NodeId>> networks(shape.networks);
    for (std::uint32_t leaf = 0; leaf < sets * per_set; ++leaf) {
        networks[(plan.dual_plane ? leaf / per_set : 0) * apart + leaf % apart].push_back(plant.hosts + leaf);
    }
    for (const std::vector<NodeId>& leaves : networks) {
        const NodeId first_spine = add_switches(topology, shape.pods * shape.spines);
        const NodeId first_core = add_switches(topology, shape.cores);
        for (std::uint32_t leaf = 0; leaf < leaves.size(); ++leaf) {
            for (std::uint32_t up = 0; up < shape.leaf_uplinks; ++up)
                plant.join(topology, leaves[leaf],
                           first_spine + leaf / shape.pod_leaves * shape.spines + up % shape.spines);
        }
        for (std::uint32_t spine = 0; shape.cores != 0 && spine < shape.pods * shape.spines; ++spine) {
            for (std::uint32_t up = 0; up < shape.pod_leaves; ++up)
                plant.join(topology, first_spine + spine,
                           first_core + (spine * shape.pod_leaves + up) % shape.cores);
        }
    }
    return topology;
}

}  // namespace pcclab::fabric
