#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {
namespace {

using namespace fabric;

void read_clos(Section& keys, LinkParameters& params) {
    read_hosts(keys, params);
    read_servers(keys, params);
    read_shared_nics(keys, params);
    read_link_rates(keys, params);
    keys.update("ports_per_nic", params.ports_per_nic, {1, ports_per_nic});
    read_uplinks(keys, params);
}

}  // namespace

Topology read_star(Section& keys, LinkParameters params) {
    read_clos(keys, params);
    return star(params);
}

Topology read_leaf_spine(Section& keys, LinkParameters params) {
    read_clos(keys, params);
    std::uint32_t per_leaf = std::max(8U, params.gpus_per_server);
    while (per_leaf * per_leaf < params.hosts) per_leaf *= 2;
    keys.update("hosts_per_leaf", per_leaf, {1, max_ports_per_switch});
    // By default, a leaf has as much bandwidth up as down.
    const double down = params.link_rate.gbps() * params.ports_per_nic * per_leaf / params.gpus_per_nic;
    const double enough =
        std::clamp<double>(std::ceil(down / (params.uplink_rate.gbps() * params.uplinks)), 1, max_switches);
    const std::uint32_t spines = keys.get("spines", static_cast<std::uint32_t>(enough), {1, max_switches});
    const std::int64_t leaves = divide_up(params.hosts, per_leaf);
    check_size(keys, leaves + spines, params.hosts + leaves * spines * params.uplinks);
    return leaf_spine(params, per_leaf, spines);
}

Topology read_fat_tree(Section& keys, LinkParameters params) {
    read_clos(keys, params);
    std::uint32_t least = 4;
    while (least * least * least / 4 < params.nics()) least += 2;
    const std::uint32_t radix = keys.get("radix", least, {2, 512});
    if (radix % 2 != 0) keys.fail("radix", "is odd", fmt::format("write {}", radix + 1));
    if (radix * radix * radix / 4 < params.nics()) {
        keys.fail("radix",
                  fmt::format("is {}, which holds {} NICs, not {}", radix, radix * radix * radix / 4,
                              params.nics()),
                  fmt::format("write {} or more", least));
    }
    const std::int64_t half = radix / 2;
    const std::int64_t pods = divide_up(params.nics(), half * half);
    check_size(keys, 2 * pods * half + (pods > 1 ? half * half : 0),
               params.hosts + 2 * pods * half * half * params.uplinks);
    return fat_tree(params, radix);
}

}  // namespace pcclab
