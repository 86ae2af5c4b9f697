#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"
#include "topology/shapes.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// Sets the hosts to what the shape holds. `hosts` may be given too, and must then agree.
void take_capacity(Section& keys, LinkParameters& link_parameters, double capacity, std::string_view shape) {
    if (capacity > max_hosts) {
        keys.fail("", fmt::format("would have {:.0f} hosts", capacity),
                  fmt::format("stay within {}", max_hosts));
    }
    link_parameters.hosts = static_cast<std::uint32_t>(capacity);
    if (const auto given = keys.find("hosts", host_counts); given && *given != link_parameters.hosts) {
        keys.fail(
            "hosts", fmt::format("is {}, and {} has {}", *given, shape, link_parameters.hosts),
            fmt::format("write {}, or leave it out; a job's ranks may be fewer", link_parameters.hosts));
    }
}

/// Returns n. Without it, n is the one that comes nearest to `hosts`.
std::uint32_t read_cube(Section& keys, LinkParameters& link_parameters, std::uint32_t levels,
                        std::uint32_t step) {
    if (!keys.has("n") && !keys.has("hosts")) keys.fail_missing("n", "n = 4, the hosts of each switch");
    const double root = std::pow(keys.find("hosts", host_counts).value_or(1), 1.0 / levels);
    const std::uint32_t n =
        keys.get("n", std::max(2U, step * static_cast<std::uint32_t>(std::lround(root / step))), {2, 4096});
    if (n % step != 0) keys.fail("n", "is odd", fmt::format("write {}", n + 1));
    take_capacity(keys, link_parameters, std::pow(n, levels),
                  fmt::format("a cube with n = {} and k = {}", n, levels));
    // The two ports of a 400 Gb/s NIC.
    link_parameters.link_rate = 200_Gbps;
    read_servers(keys, link_parameters);
    return n;
}

std::uint32_t read_levels(Section& keys) {
    return keys.get("k", 2U, {1, 8});
}

}  // namespace

Topology read_zcube(Section& keys, LinkParameters link_parameters) {
    const std::uint32_t levels = read_levels(keys);
    const std::uint32_t n = read_cube(keys, link_parameters, levels, 1);
    read_link_rates(keys, link_parameters);
    read_uplinks(keys, link_parameters);
    check_size(keys, std::int64_t{levels} * link_parameters.hosts / n,
               std::int64_t{link_parameters.hosts} * (levels + (levels - 1) * link_parameters.uplinks));
    return zcube(link_parameters, n, levels);
}

Topology read_partial_zcube(Section& keys, LinkParameters link_parameters) {
    if (keys.get("k", 3U, {1, 8}) != 3)
        keys.fail("k", "is not 3, the only partial form that is defined", "write 3");
    const std::uint32_t n = read_cube(keys, link_parameters, 3, 2);
    read_link_rates(keys, link_parameters);
    read_uplinks(keys, link_parameters);
    check_size(keys, std::int64_t{5} * n * n / 2,
               std::int64_t{2} * link_parameters.hosts * (1 + link_parameters.uplinks));
    return partial_zcube(link_parameters, n);
}

Topology read_bcube(Section& keys, LinkParameters link_parameters) {
    const std::uint32_t levels = read_levels(keys);
    const std::uint32_t n = read_cube(keys, link_parameters, levels, 1);
    keys.update("link_rate", link_parameters.link_rate, link_rates);
    check_size(keys, std::int64_t{levels} * link_parameters.hosts / n,
               std::int64_t{levels} * link_parameters.hosts);
    return bcube(link_parameters, n, levels);
}

Topology read_dragonfly(Section& keys, LinkParameters link_parameters) {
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
    take_capacity(keys, link_parameters, hosts ? *hosts : static_cast<double>(plan.hosts()), "it");
    read_servers(keys, link_parameters);
    read_link_rates(keys, link_parameters);
    read_uplinks(keys, link_parameters);
    const std::int64_t routers = std::int64_t{plan.routers_per_group} * plan.groups;
    check_size(keys, routers,
               link_parameters.hosts +
                   routers * (plan.routers_per_group - 1 + plan.global_links) / 2 * link_parameters.uplinks);
    return dragonfly(link_parameters, plan);
}

Topology read_torus(Section& keys, LinkParameters link_parameters) {
    const auto dimensions = keys.find_numbers("dimensions", host_counts);
    if (!dimensions || dimensions->empty()) keys.fail_missing("dimensions", "dimensions = [4, 4, 4]");
    double capacity = 1;
    for (const std::uint32_t size : *dimensions) capacity *= size;
    take_capacity(keys, link_parameters, capacity, "this torus");
    read_servers(keys, link_parameters);
    keys.update("link_rate", link_parameters.link_rate, link_rates);
    std::int64_t links = 0;
    for (const std::uint32_t size : *dimensions)
        links += size == 1 ? 0 : link_parameters.hosts / (size == 2 ? 2 : 1);
    check_size(keys, 0, links);
    return torus(link_parameters, *dimensions);
}

}  // namespace pcclab
