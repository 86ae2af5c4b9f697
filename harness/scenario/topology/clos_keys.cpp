#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {
namespace {

using namespace fabric;

void read_clos(Section& keys, LinkParameters& link_parameters) {
    read_hosts(keys, link_parameters);
    read_servers(keys, link_parameters);
    read_shared_nics(keys, link_parameters);
    read_link_rates(keys, link_parameters);
    keys.update("ports_per_nic", link_parameters.ports_per_nic, {1, ports_per_nic});
    read_uplinks(keys, link_parameters);
}

}  // namespace

Topology read_star(Section& keys, LinkParameters link_parameters) {
    read_clos(keys, link_parameters);
    return star(link_parameters);
}

Topology read_leaf_spine(Section& keys, LinkParameters link_parameters) {
    read_clos(keys, link_parameters);
    std::uint32_t per_leaf = std::max(8U, link_parameters.gpus_per_server);
    while (per_leaf * per_leaf < link_parameters.hosts) per_leaf *= 2;
    keys.update("hosts_per_leaf", per_leaf, {1, max_ports_per_switch});
    // By default, as much up as down.
    const double down = link_parameters.link_rate.gbps() * link_parameters.ports_per_nic * per_leaf /
                        link_parameters.gpus_per_nic;
    const double enough = std::clamp<double>(
        std::ceil(down / (link_parameters.uplink_rate.gbps() * link_parameters.uplinks)), 1, max_switches);
    const std::uint32_t spines = keys.get("spines", static_cast<std::uint32_t>(enough), {1, max_switches});
    const std::int64_t leaves = divide_up(link_parameters.hosts, per_leaf);
    check_size(keys, leaves + spines, link_parameters.hosts + leaves * spines * link_parameters.uplinks);
    return leaf_spine(link_parameters, per_leaf, spines);
}

Topology read_fat_tree(Section& keys, LinkParameters link_parameters) {
    read_clos(keys, link_parameters);
    std::uint32_t least = 4;
    while (least * least * least / 4 < link_parameters.nics()) least += 2;
    const std::uint32_t radix = keys.get("radix", least, {2, 512});
    if (radix % 2 != 0) keys.fail("radix", "is odd", fmt::format("write {}", radix + 1));
    if (radix * radix * radix / 4 < link_parameters.nics()) {
        keys.fail("radix",
                  fmt::format("is {}, which holds {} NICs, not {}", radix, radix * radix * radix / 4,
                              link_parameters.nics()),
                  fmt::format("write {} or more", least));
    }
    const std::int64_t half = radix / 2;
    const std::int64_t pods = divide_up(link_parameters.nics(), half * half);
    check_size(keys, 2 * pods * half + (pods > 1 ? half * half : 0),
               link_parameters.hosts + 2 * pods * half * half * link_parameters.uplinks);
    return fat_tree(link_parameters, radix);
}

}  // namespace pcclab
