#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {
namespace {

using namespace fabric;

void read_clos(Section& keys, Plant& plant) {
    read_hosts(keys, plant);
    read_servers(keys, plant);
    read_shared_nics(keys, plant);
    read_link_rates(keys, plant);
    keys.update("ports_per_nic", plant.ports_per_nic, {1, ports_per_nic});
    read_uplinks(keys, plant);
}

}  // namespace

Topology read_star(Section& keys, Plant plant) {
    read_clos(keys, plant);
    return star(plant);
}

Topology read_leaf_spine(Section& keys, Plant plant) {
    read_clos(keys, plant);
    std::uint32_t per_leaf = std::max(8U, plant.gpus_per_server);
    while (per_leaf * per_leaf < plant.hosts) per_leaf *= 2;
    keys.update("hosts_per_leaf", per_leaf, {1, max_ports_per_switch});
    // By default, as much up as down.
    const double down = plant.link_rate.gbps() * plant.ports_per_nic * per_leaf / plant.gpus_per_nic;
    const double enough =
        std::clamp<double>(std::ceil(down / (plant.uplink_rate.gbps() * plant.uplinks)), 1, max_switches);
    const std::uint32_t spines = keys.get("spines", static_cast<std::uint32_t>(enough), {1, max_switches});
    const std::int64_t leaves = divide_up(plant.hosts, per_leaf);
    check_size(keys, leaves + spines, plant.hosts + leaves * spines * plant.uplinks);
    return leaf_spine(plant, per_leaf, spines);
}

Topology read_fat_tree(Section& keys, Plant plant) {
    read_clos(keys, plant);
    std::uint32_t least = 4;
    while (least * least * least / 4 < plant.nics()) least += 2;
    const std::uint32_t radix = keys.get("radix", least, {2, 512});
    if (radix % 2 != 0) keys.fail("radix", "is odd", fmt::format("write {}", radix + 1));
    if (radix * radix * radix / 4 < plant.nics()) {
        keys.fail(
            "radix",
            fmt::format("is {}, which holds {} NICs, not {}", radix, radix * radix * radix / 4, plant.nics()),
            fmt::format("write {} or more", least));
    }
    const std::int64_t half = radix / 2;
    const std::int64_t pods = divide_up(plant.nics(), half * half);
    check_size(keys, 2 * pods * half + (pods > 1 ? half * half : 0),
               plant.hosts + 2 * pods * half * half * plant.uplinks);
    return fat_tree(plant, radix);
}

}  // namespace pcclab
