#include "topology/atop.hpp"

#include <numeric>

namespace pcclab::fabric {
namespace {

std::uint32_t follow_rule(const AtopPlan::Within& grid, const AtopPlan::Rule& rule, std::uint32_t node,
                          std::int64_t m) {
    std::int64_t target = 0;
    for (std::size_t t = grid.sizes.size(); t-- > 0;) {
        std::int64_t coordinate = rule.step[t] * m + rule.offset[t];
        for (std::uint32_t r = 0, rest = node; r < grid.sizes.size(); rest /= grid.sizes[r++])
            coordinate += rule.matrix[r][t] * (rest % grid.sizes[r]);
        const std::int64_t size = grid.sizes[t];
        target = target * size + (coordinate % size + size) % size;
    }
    return static_cast<std::uint32_t>(target);
}

std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs_within(const AtopPlan::Within& grid,
                                                                  std::uint32_t nodes) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
    for (const AtopPlan::Rule& rule : grid.rules) {
        for (std::uint32_t node = 0; node < nodes; ++node) {
            for (std::uint32_t m = 1; m <= rule.links; ++m) {
                const std::uint32_t other = follow_rule(grid, rule, node, m);
                if (other != node) pairs.emplace_back(std::min(node, other), std::max(node, other));
            }
        }
    }
    std::ranges::sort(pairs);
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    return pairs;
}

}  // namespace

Topology atop(const LinkParameters& params, const AtopPlan& plan) {
    std::vector<NodeId> first(plan.layers.size() + 1);
    std::partial_sum(plan.layers.begin(), plan.layers.end(), first.begin() + 1);
    Topology topology = params.unwired(first.back() - params.hosts);
    for (const AtopPlan::Between& join : plan.between) {
        const std::uint32_t lower_size = plan.layers[join.lower] / join.lower_blocks;
        const std::uint32_t upper_size = plan.layers[join.upper] / join.upper_blocks;
        for (std::uint32_t node = 0; node < plan.layers[join.lower]; ++node) {
            const NodeId block = first[join.upper] + node / lower_size % join.upper_blocks * upper_size;
            for (std::uint32_t m = 0; m < join.fanout; ++m) {
                topology.links.push_back({first[join.lower] + node,
                                          block + (node % lower_size * join.fanout + m) % upper_size,
                                          join.rate, params.link_delay});
            }
        }
    }
    for (const AtopPlan::Within& grid : plan.within) {
        for (const auto& [a, b] : pairs_within(grid, plan.layers[grid.layer]))
            topology.links.push_back(
                {first[grid.layer] + a, first[grid.layer] + b, grid.rate, params.link_delay});
    }
    return topology;
}

}  // namespace pcclab::fabric
