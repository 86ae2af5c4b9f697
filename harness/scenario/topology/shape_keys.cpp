#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"
#include "topology/shapes.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// Sets the hosts to what the shape holds. `hosts` may be given too, and must then agree.
void take_capacity(Section& keys, LinkParameters& params, double capacity, std::string_view shape) {
    if (capacity > max_hosts) {
        keys.fail("", fmt::format("would have {:.0f} hosts", capacity),
                  fmt::format("stay within {}", max_hosts));
    }
    params.hosts = static_cast<std::uint32_t>(capacity);
    if (const auto given = keys.find("hosts", host_counts); given && *given != params.hosts) {
        keys.fail("hosts", fmt::format("is {}, and {} has {}", *given, shape, params.hosts),
                  fmt::format("write {}, or leave it out; a job's ranks may be fewer", params.hosts));
    }
}

/// Reads and returns n. Its default is the one that comes nearest to `hosts`.
std::uint32_t read_cube(Section& keys, LinkParameters& params, std::uint32_t levels, std::uint32_t step) {
    if (!keys.has("n") && !keys.has("hosts")) keys.fail_missing("n", "n = 4, the hosts of each switch");
    const double root = std::pow(keys.find("hosts", host_counts).value_or(1), 1.0 / levels);
    const std::uint32_t n =
        keys.get("n", std::max(2U, step * static_cast<std::uint32_t>(std::lround(root / step))), {2, 4096});
    if (n % step != 0) keys.fail("n", "is odd", fmt::format("write {}", n + 1));
    take_capacity(keys, params, std::pow(n, levels), fmt::format("a cube with n = {} and k = {}", n, levels));
    // The default is one of the two ports of a 400 Gb/s NIC.
    params.link_rate = 200_Gbps;
    read_servers(keys, params);
    return n;
}

std::uint32_t read_levels(Section& keys) {
    return keys.get("k", 2U, {1, 8});
}

}  // namespace

Topology read_zcube(Section& keys, LinkParameters params) {
    const std::uint32_t levels = read_levels(keys);
    const std::uint32_t n = read_cube(keys, params, levels, 1);
    read_link_rates(keys, params);
    read_uplinks(keys, params);
    check_size(keys, std::int64_t{levels} * params.hosts / n,
               std::int64_t{params.hosts} * (levels + (levels - 1) * params.uplinks));
    return zcube(params, n, levels);
}

Topology read_partial_zcube(Section& keys, LinkParameters params) {
    if (keys.get("k", 3U, {1, 8}) != 3)
        keys.fail("k", "is not 3, the only partial form that is defined", "write 3");
    const std::uint32_t n = read_cube(keys, params, 3, 2);
    read_link_rates(keys, params);
    read_uplinks(keys, params);
    check_size(keys, std::int64_t{5} * n * n / 2, std::int64_t{2} * params.hosts * (1 + params.uplinks));
    return partial_zcube(params, n);
}

Topology read_bcube(Section& keys, LinkParameters params) {
    const std::uint32_t levels = read_levels(keys);
    const std::uint32_t n = read_cube(keys, params, levels, 1);
    keys.update("link_rate", params.link_rate, link_rates);
    check_size(keys, std::int64_t{levels} * params.hosts / n, std::int64_t{levels} * params.hosts);
    return bcube(params, n, levels);
}

Topology read_dragonfly(Section& keys, LinkParameters params) {
    constexpr Range<std::uint32_t> counts{1, 1024};
    const std::optional<std::uint32_t> hosts = keys.find("hosts", host_counts);
    if (!hosts && !keys.has("global_links") && !keys.has("routers_per_group"))
        keys.fail_missing("hosts", "hosts = 72, or routers_per_group = 4 with global_links = 2");
    // A balanced dragonfly has a = 2p = 2h.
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
    take_capacity(keys, params, hosts ? *hosts : static_cast<double>(plan.hosts()), "it");
    read_servers(keys, params);
    read_link_rates(keys, params);
    read_uplinks(keys, params);
    const std::int64_t routers = std::int64_t{plan.routers_per_group} * plan.groups;
    check_size(
        keys, routers,
        params.hosts + routers * (plan.routers_per_group - 1 + plan.global_links) / 2 * params.uplinks);
    return dragonfly(params, plan);
}

Topology read_torus(Section& keys, LinkParameters params) {
    const auto dimensions = keys.find_numbers("dimensions", host_counts);
    if (!dimensions || dimensions->empty()) keys.fail_missing("dimensions", "dimensions = [4, 4, 4]");
    double capacity = 1;
    for (const std::uint32_t size : *dimensions) capacity *= size;
    take_capacity(keys, params, capacity, "this torus");
    read_servers(keys, params);
    keys.update("link_rate", params.link_rate, link_rates);
    std::int64_t links = 0;
    for (const std::uint32_t size : *dimensions) links += size == 1 ? 0 : params.hosts / (size == 2 ? 2 : 1);
    check_size(keys, 0, links);
    return torus(params, *dimensions);
}

}  // namespace pcclab
