#include "analysis/arborescence.hpp"

#include <cassert>

namespace pcclab::fabric {
namespace {

constexpr std::uint32_t unnumbered = UINT32_MAX;

/// Numbers the cycles that the nodes' parents make, from 0, and returns how many there are.
std::uint32_t number_cycles(const std::vector<std::uint32_t>& parents, std::uint32_t root,
                            std::vector<std::uint32_t>& numbers) {
    std::uint32_t cycles = 0;
    std::vector<std::uint32_t> walks(parents.size(), unnumbered);
    for (std::uint32_t start = 0; start < parents.size(); ++start) {
        std::uint32_t node = start;
        for (; node != root && walks[node] == unnumbered; node = parents[node]) walks[node] = start;
        if (node == root || walks[node] != start) continue;
        for (; numbers[node] == unnumbered; node = parents[node]) numbers[node] = cycles;
        ++cycles;
    }
    return cycles;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): each level has fewer nodes
std::vector<std::size_t> cheapest_arborescence(std::uint32_t nodes, std::uint32_t root,
                                               const std::vector<PricedArc>& arcs) {
    std::vector<std::size_t> entries(nodes, arcs.size());
    std::vector<std::uint32_t> parents(nodes);
    for (std::size_t index = 0; index < arcs.size(); ++index) {
        const auto [from, to, price] = arcs[index];
        if (entries[to] != arcs.size() && arcs[entries[to]].price <= price) continue;
        entries[to] = index;
        parents[to] = from;
    }

    for (std::uint32_t node = 0; node < nodes; ++node)
        assert((node == root || entries[node] != arcs.size()) && "the root reaches every node");

    std::vector<std::uint32_t> merged(nodes, unnumbered);
    if (std::uint32_t count = number_cycles(parents, root, merged); count != 0) {
        for (std::uint32_t& number : merged) number = number == unnumbered ? count++ : number;
        // An arc into a cycle costs what it adds over the one that it would replace.
        std::vector<PricedArc> smaller;
        std::vector<std::size_t> origins;
        for (std::size_t index = 0; index < arcs.size(); ++index) {
            const auto [from, to, price] = arcs[index];
            if (merged[from] == merged[to] || to == root) continue;
            smaller.push_back({merged[from], merged[to], price - arcs[entries[to]].price});
            origins.push_back(index);
        }
        for (const std::size_t index : cheapest_arborescence(count, merged[root], smaller))
            entries[arcs[origins[index]].to] = origins[index];
    }
    entries.erase(entries.begin() + root);
    return entries;
}

}  // namespace pcclab::fabric
