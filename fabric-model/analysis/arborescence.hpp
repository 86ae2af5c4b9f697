// The cheapest spanning tree of a directed graph.
#pragma once

#include <cstdint>
#include <vector>

namespace pcclab::fabric {

struct PricedArc {
    std::uint32_t from;
    std::uint32_t to;
    double price;
};

/// Returns the indexes of the cheapest set of arcs that leads from `root` to every other node, by the
/// algorithm of Chu, Liu and Edmonds.
std::vector<std::size_t> cheapest_arborescence(std::uint32_t nodes, std::uint32_t root,
                                               const std::vector<PricedArc>& arcs);

}  // namespace pcclab::fabric
