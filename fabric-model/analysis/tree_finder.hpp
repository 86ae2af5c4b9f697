// Finds cheap reduce and broadcast trees, for tree_packing.cpp.
#pragma once

#include <map>
#include <optional>

#include "analysis/cuts.hpp"

namespace pcclab::fabric {

/// One way to make an AllReduce: sums go up one tree of the GPUs, and the result comes down another.
struct TreeScheme {
    /// A hop's two ends are indexes into graph.gpus().
    using Hop = std::pair<std::uint32_t, std::uint32_t>;

    double price(std::span<const double> prices) const;

    /// In a duplex graph only `broadcast` is set. Its hops have no direction, and serve both trees from any
    /// root.
    std::vector<Hop> broadcast;
    std::vector<Hop> reduce;
    std::uint32_t root = 0;
    /// How many times each byte of the AllReduce crosses each resource.
    std::map<std::uint32_t, double> uses;
};

/// Finds the schemes that are the columns of the packing program. A hop between two GPUs is a path through
/// switches.
///
/// A resource is an arc. In a duplex graph it is an edge: the program is then its own mirror image, so some
/// optimum prices both ways alike, and under such prices a minimum spanning tree is the cheapest arborescence
/// from and to every root.
class TreeFinder {
public:
    /// The GPUs must all be able to reach each other.
    explicit TreeFinder(const CapacityGraph& graph);

    bool is_duplex() const { return duplex_; }
    /// Each resource's capacity. The missing direction of a one-way link has 0.
    const std::vector<double>& capacities() const { return capacities_; }

    /// Returns cheap schemes, of which the first is the cheapest of all. Returns none if it was stopped.
    std::vector<TreeScheme> cheapest(std::span<const double> prices, const ShouldContinue& should_continue);
    /// Returns the scheme of the cheapest paths from and to one GPU, which has shallow trees.
    TreeScheme around(std::uint32_t root, std::span<const double> prices);
    /// Returns the GPUs of a duplex graph as a chain, which enters each server on the rail by which it left
    /// the last, as NCCL's rings do. Each hop raises the prices of what it uses. Returns nothing if two
    /// neighbours have no path, or if it was stopped.
    std::optional<TreeScheme> chain(std::uint32_t rail, std::vector<double>& prices,
                                    const ShouldContinue& should_continue);
    /// Returns the most GPUs that one NVSwitch joins, or 1.
    std::uint32_t rails() const;

private:
    using ArcId = CapacityGraph::ArcId;
    static constexpr NodeId no_node = UINT32_MAX;

    struct SearchOptions {
        bool backwards = false;
        bool through_gpus = false;
        NodeId until = no_node;
    };
    struct Label {
        std::uint64_t search = 0;
        double price = 0;
        /// The arc by which the node was reached. It points away from the start, also in a backward search.
        ArcId via = 0;
        NodeId start = 0;
    };

    std::uint32_t resource(ArcId arc) const { return duplex_ ? arc / 2 : arc; }
    void search_paths(std::span<const NodeId> starts, std::span<const double> prices, SearchOptions how);
    bool is_reached(NodeId node) const { return labels_[node].search == search_; }
    /// Adds to `scheme` the last search's path to `node`, from the last GPU on that path, and returns that
    /// GPU's index.
    std::uint32_t take_path(TreeScheme& scheme, NodeId node, bool backwards = false) const;
    TreeScheme spanning_tree(std::span<const double> prices);
    std::vector<TreeScheme> arborescences(std::span<const double> prices,
                                          const ShouldContinue& should_continue);

    const CapacityGraph& graph_;
    bool duplex_;
    std::vector<double> capacities_;
    std::vector<std::uint32_t> gpu_indexes_;
    /// The GPUs' indexes, server by server.
    std::vector<std::vector<std::uint32_t>> servers_;
    std::vector<Label> labels_;
    std::uint64_t search_ = 0;
};

}  // namespace pcclab::fabric
