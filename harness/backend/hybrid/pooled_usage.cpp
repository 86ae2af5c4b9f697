#include "backend/hybrid/pooled_usage.hpp"

namespace pcclab {
namespace {

/// The levels end at these overloads. They are those of about 1.05, 1.4, 2 and 2.8 times what a link carries.
/// A link at level 0 is calm.
constexpr std::array bounds{0.05, 0.3, 0.5, 0.65};
constexpr std::size_t levels = bounds.size() + 1;

std::size_t level_of(double overload) {
    return static_cast<std::size_t>(std::ranges::lower_bound(bounds, overload) - bounds.begin());
}

/// Returns the nearest level that has been sampled at the link's place, if any has. The calm level comes last
/// for a link that is overloaded.
std::optional<std::size_t> nearest_sampled(std::span<const CountRow> pools, const LinkUse::OnLink& link,
                                           std::size_t level) {
    const auto distance = [&](std::size_t other) {
        return other == 0 && level != 0 ? levels : std::max(other, level) - std::min(other, level);
    };
    std::optional<std::size_t> nearest;
    for (std::size_t other = 0; other < levels; ++other) {
        const std::size_t pool = levels * link.tier_and_way + other;
        if (pool < pools.size() && !pools[pool].empty() && std::isnormal(pools[pool][Usage::sent]) &&
            (!nearest || distance(other) < distance(*nearest)))
            nearest = other;
    }
    return nearest;
}

double sum_of(const Usage& usage, Usage::LinkCount count) {
    double sum = 0;
    for (const CountRow& row : usage.links) sum += row.empty() ? 0 : row[count];
    return sum;
}

void add_cnps(CountRow& servers, double more) {
    double& cnps = servers[Usage::cnps];
    if (cnps <= 0) return;
    more = std::max(more, -cnps);
    servers[Usage::first_event + index_of(cores::EventType::cnp)] *= 1 + more / cnps;
    servers[Usage::replies] += more;
    cnps += more;
}

}  // namespace

Usage pool_links(const Usage& usage, const LinkUse& use) {
    Usage pooled{.servers = usage.servers};
    const double marks = sum_of(usage, Usage::marks);
    for (std::size_t link = 0; link < usage.links.size(); ++link) {
        const CountRow& row = usage.links[link];
        if (row[Usage::sent] == 0) continue;
        const std::size_t pool =
            levels * use.links[link].tier_and_way + level_of(row[Usage::excess] / row[Usage::sent]);
        if (pooled.links.size() <= pool) pooled.links.resize(pool + 1);
        add_scaled(pooled.links[pool], row, 1);
        if (marks > 0)
            pooled.links[pool][Usage::cnps_caused] += usage.servers[Usage::cnps] * row[Usage::marks] / marks;
    }
    return pooled;
}

Usage spread_over_links(const Usage& pooled_per_byte, const LinkUse& use, std::span<const float> overloads) {
    Usage usage{std::vector(use.links.size(), CountRow(Usage::first_tick)), pooled_per_byte.servers};
    for (std::size_t index = 0; index < use.links.size(); ++index) {
        const LinkUse::OnLink& link = use.links[index];
        const double bytes = link.bytes / use.payload;
        CountRow& row = usage.links[index];
        if (const auto level = nearest_sampled(pooled_per_byte.links, link, level_of(overloads[index]))) {
            const CountRow& pool = pooled_per_byte.links[levels * link.tier_and_way + *level];
            const double by_bytes = bytes / pool[Usage::sent];
            add_scaled(row, pool, *level == 0 ? by_bytes : bytes * overloads[index] / pool[Usage::excess]);
            for (const Usage::LinkCount count : {Usage::core_time, Usage::cores_saturated})
                row[count] = by_bytes * pool[count];
        }
        row[Usage::sent] = bytes;
    }
    add_cnps(usage.servers, sum_of(usage, Usage::cnps_caused) - sum_of(pooled_per_byte, Usage::cnps_caused));
    return usage;
}

}  // namespace pcclab
