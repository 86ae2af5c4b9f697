#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"
#include "topology/shapes.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// Sets the hosts to what the shape holds. `hosts` may be given too, and must then agree.
void take_capacity(Section& keys, Plant& plant, double capacity, std::string_view shape) {
    if (capacity > max_hosts) {
        keys.fail("", fmt::format("would have {:.0f} hosts", capacity),
                  fmt::format("stay within {}", max_hosts));
    }
    plant.hosts = static_cast<std::uint32_t>(capacity);
    if (const auto given = keys.find("hosts", host_counts); given && *given != plant.hosts) {
        keys.fail("hosts", fmt::format("is {}, and {} has {}", *given, shape, plant.hosts),
                  fmt::format("write {}, or leave it out; a job's ranks may be fewer", plant.hosts));
    }
}

/// Returns n. Without it, n is the one that comes nearest to `hosts`.
std::uint32_t read_cube(Section& keys, Plant& plant, std::uint32_t levels, std::uint32_t step) {
    if (!keys.has("n") && !keys.has("hosts")) keys.fail_missing("n", "n = 4, the hosts of each switch");
    const double root = std::pow(keys.find("hosts", host_counts).value_or(1), 1.0 / levels);
    const std::uint32_t n =
        keys.get("n", std::max(2U, step * static_cast<std::uint32_t>(std::lround(root / step))), {2, 4096});
    if (n % step != 0) keys.fail("n", "is odd", fmt::format("write {}", n + 1));
    take_capacity(keys, plant, std::pow(n, levels), fmt::format("a cube with n = {} and k = {}", n, levels));
    // The two ports of a 400 Gb/s NIC.
    plant.link_rate = 200_Gbps;
    read_servers(keys, plant);
    return n;
}

std::uint32_t read_levels(Section& keys) {
    return keys.get("k", 2U, {1, 8});
}

}  // namespace

Topology read_zcube(Section& keys, Plant plant) {
    const std::uint32_t levels = read_levels(keys);
    const std::uint32_t n = read_cube(keys, plant, levels, 1);
    read_link_rates(keys, plant);
    read_uplinks(keys, plant);
    check_size(keys, std::int64_t{levels} * plant.hosts / n,
               std::int64_t{plant.hosts} * (levels + (levels - 1) * plant.uplinks));
    return zcube(plant, n, levels);
}

Topology read_partial_zcube(Section& keys, Plant plant) {
    if (keys.get("k", 3U, {1, 8}) != 3)
        keys.fail("k", "is not 3, the only partial form that is defined", "write 3");
    const std::uint32_t n = read_cube(keys, plant, 3, 2);
    read_link_rates(keys, plant);
    read_uplinks(keys, plant);
    check_size(keys, std::int64_t{5} * n * n / 2, std::int64_t{2} * plant.hosts * (1 + plant.uplinks));
    return partial_zcube(plant, n);
}

Topology read_bcube(Section& keys, Plant plant) {
    const std::uint32_t levels = read_levels(keys);
    const std::uint32_t n = read_cube(keys, plant, levels, 1);
    keys.update("link_rate", plant.link_rate, link_rates);
    check_size(keys, std::int64_t{levels} * plant.hosts / n, std::int64_t{levels} * plant.hosts);
    return bcube(plant, n, levels);
}

Topology read_dragonfly(Section& keys, Plant plant) {
    constexpr Range<std::uint32_t> counts{1, 1024};
    const std::optional<std::uint32_t> hosts = keys.find("hosts", host_counts);
    if (!hosts && !keys.has("global_links") && !keys.has("routers_per_group"))
        keys.fail_missing("hosts", "hosts = 72, or routers_per_group = 4 with global_links = 2");
    // Balanced, it has a = 2p = 2h.
    std::uint32_t h = std::max(1U, keys.find("routers_per_group", counts).value_or(0) / 2);
    while (!keys.has("routers_per_group") &&
           DragonflyPlan{h, 2 * h, h, 2 * h * h + 1}.hosts() < hosts.value_or(0))
        ++h;
    DragonflyPlan plan{.global_links = keys.get("global_links", h, counts)};
    plan.routers_per_group = keys.get("routers_per_group", 2 * plan.global_links, {1, 2 * counts.most});
    plan.hosts_per_router = keys.get("hosts_per_router", plan.global_links, counts);
    plan.groups = keys.get("groups", plan.most_groups(), {1, plan.most_groups()});
    if (hosts > plan.hosts()) {
        const std::int64_t routers = std::int64_t{plan.routers_per_group} * plan.groups;
        keys.fail(
            "hosts", fmt::format("is {}, and this dragonfly holds {}", *hosts, plan.hosts()),
            fmt::format("write {}, or hosts_per_router = {}", plan.hosts(), divide_up(*hosts, routers)));
    }
    take_capacity(keys, plant, hosts ? *hosts : static_cast<double>(plan.hosts()), "it");
    read_servers(keys, plant);
    read_link_rates(keys, plant);
    read_uplinks(keys, plant);
    const std::int64_t routers = std::int64_t{plan.routers_per_group} * plan.groups;
    check_size(keys, routers,
               plant.hosts + routers * (plan.routers_per_group - 1 + plan.global_links) / 2 * plant.uplinks);
    return dragonfly(plant, plan);
}

Topology read_torus(Section& keys, Plant plant) {
    const auto dimensions = keys.find_numbers("dimensions", host_counts);
    if (!dimensions || dimensions->empty()) keys.fail_missing("dimensions", "dimensions = [4, 4, 4]");
    double capacity = 1;
    for (const std::uint32_t size : *dimensions) capacity *= size;
    take_capacity(keys, plant, capacity, "this torus");
    read_servers(keys, plant);
    keys.update("link_rate", plant.link_rate, link_rates);
    std::int64_t links = 0;
    for (const std::uint32_t size : *dimensions) links += size == 1 ? 0 : plant.hosts / (size == 2 ? 2 : 1);
    check_size(keys, 0, links);
    return torus(plant, *dimensions);
}

}  // namespace pcclab
