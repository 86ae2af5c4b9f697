#include "backend/hybrid/pooled_usage.hpp"

namespace pcclab {
namespace {

/// A link whose overload is less than this is calm.
constexpr double least_overload = 0.05;

std::size_t pool_of(const LinkUse::OnLink& link, bool is_overloaded) {
    return 2 * std::size_t{link.tier_and_way} + std::size_t{is_overloaded};
}

}  // namespace

Usage pool_links(const Usage& usage, const LinkUse& use) {
    Usage pooled{.servers = usage.servers};
    for (std::size_t link = 0; link < usage.links.size(); ++link) {
        const CountRow& row = usage.links[link];
        const std::size_t pool =
            pool_of(use.links[link], row[Usage::excess] > least_overload * row[Usage::sent]);
        if (pooled.links.size() <= pool) pooled.links.resize(pool + 1);
        add_scaled(pooled.links[pool], row, 1);
    }
    return pooled;
}

/// Where no link like it was sampled, the other pool of its place stands in.
Usage spread_over_links(const Usage& pooled_per_byte, const LinkUse& use, std::span<const float> overloads) {
    const std::vector<CountRow>& pools = pooled_per_byte.links;
    Usage usage{std::vector(use.links.size(), CountRow(Usage::first_tick)), pooled_per_byte.servers};
    for (std::size_t link = 0; link < use.links.size(); ++link) {
        const double bytes = use.links[link].bytes / use.payload;
        const bool is_overloaded = overloads[link] > least_overload;
        for (const bool from_overloaded : {is_overloaded, !is_overloaded}) {
            const std::size_t index = pool_of(use.links[link], from_overloaded);
            if (index >= pools.size() || pools[index].empty() || pools[index][Usage::sent] <= 0) continue;
            const CountRow& pool = pools[index];
            CountRow& row = usage.links[link];
            add_scaled(
                row, pool,
                from_overloaded ? bytes * overloads[link] / pool[Usage::excess] : bytes / pool[Usage::sent]);
            for (const Usage::LinkCount count : {Usage::core_time, Usage::cores_saturated})
                row[count] = bytes * pool[count] / pool[Usage::sent];
            break;
        }
        usage.links[link][Usage::sent] = bytes;
    }
    return usage;
}

}  // namespace pcclab
