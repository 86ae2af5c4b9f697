#pragma once

#include <cstdint>
#include <vector>

namespace pcclab::fabric {

struct PricedArc {
    std::uint32_t from;
    std::uint32_t to;
    double price;
};

/// Chu, Liu and Edmonds: the indexes of the cheapest arcs that lead from `root` to every other node. Some
/// arcs must.
std::vector<std::size_t> cheapest_arborescence(std::uint32_t nodes, std::uint32_t root,
                                               const std::vector<PricedArc>& arcs);

}  // namespace pcclab::fabric
