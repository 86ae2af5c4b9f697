// Zhou and Sun's lower bound on an AllReduce's rate: as many trees side by side as the links allow.
#pragma once

#include "analysis/cuts.hpp"

namespace pcclab::fabric {

/// GPUs are given as indexes into graph.gpus(). The root is its own parent.
struct PackedTree {
    double gbps = 0;
    std::uint32_t root = 0;
    std::vector<std::uint32_t> reduce_to;
    std::vector<std::uint32_t> broadcast_from;
};

struct TreePacking {
    bool is_best() const { return gbps >= ceiling_gbps * (1 - 1e-6); }

    /// The trees are sorted with the fastest first.
    std::vector<PackedTree> trees;
    double gbps = 0;
    /// No packing can be faster than this.
    double ceiling_gbps = INFINITY;
};

/// Packs trees on GPUs that can all reach each other. If it is stopped, or the optimum needs more than
/// `most_trees`, the packing is valid but slower than the optimum.
TreePacking pack_trees(const CapacityGraph& graph, const ShouldContinue& should_continue = {},
                       std::size_t most_trees = SIZE_MAX);

}  // namespace pcclab::fabric
