#pragma once

#include <map>
#include <optional>

#include "analysis/cuts.hpp"

namespace pcclab::fabric {

/// One way to make an AllReduce: sums go up one tree of the GPUs, and the result comes down another.
struct TreeScheme {
    /// By the GPUs' places in the graph's list.
    using Hop = std::pair<std::uint32_t, std::uint32_t>;

    double price(std::span<const double> prices) const;

    /// In a duplex graph these alone are set, in either direction, and serve both ways from any root.
    std::vector<Hop> broadcast;
    std::vector<Hop> reduce;
    std::uint32_t root = 0;
    /// How often a byte of it takes each resource.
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
    /// The GPUs can all reach each other.
    explicit TreeFinder(const CapacityGraph& graph);

    bool is_duplex() const { return duplex_; }
    /// By resource. The missing way of a one-way link has 0.
    const std::vector<double>& capacities() const { return capacities_; }

    /// A cheapest scheme of all comes first. Empty if it was stopped.
    std::vector<TreeScheme> cheapest(std::span<const double> prices, const GoOn& go_on);
    /// The cheapest paths from and to one GPU, which make shallow trees.
    TreeScheme around(std::uint32_t root, std::span<const double> prices);
    /// For a duplex graph: the GPUs in a row, entering each server on the rail by which the last was left, as
    /// NCCL's rings do. Each hop raises the prices of what it takes. Nothing if two neighbours have no path,
    /// or it was stopped.
    std::optional<TreeScheme> chain(std::uint32_t rail, std::vector<double>& prices, const GoOn& go_on);
    /// The most GPUs that one NVSwitch joins, or 1.
    std::uint32_t rails() const;

private:
    using ArcId = CapacityGraph::ArcId;
    static constexpr NodeId no_node = UINT32_MAX;

    struct Spread {
        bool backwards = false;
        bool through_gpus = false;
        NodeId until = no_node;
    };
    struct Label {
        std::uint64_t search = 0;
        double price = 0;
        /// Points away from the start, also in a search that goes backwards.
        ArcId via = 0;
        NodeId start = 0;
    };

    std::uint32_t resource(ArcId arc) const { return duplex_ ? arc / 2 : arc; }
    void spread(std::span<const NodeId> starts, std::span<const double> prices, Spread how);
    bool is_reached(NodeId node) const { return labels_[node].search == search_; }
    /// Adds the last search's path to a node, from the last GPU on it, and returns that GPU's place.
    std::uint32_t take_path(TreeScheme& scheme, NodeId node, bool backwards = false) const;
    TreeScheme spanning_tree(std::span<const double> prices);
    std::vector<TreeScheme> arborescences(std::span<const double> prices, const GoOn& go_on);

    const CapacityGraph& graph_;
    bool duplex_;
    std::vector<double> capacities_;
    std::vector<std::uint32_t> places_;
    /// The GPUs' places, server by server.
    std::vector<std::vector<std::uint32_t>> servers_;
    std::vector<Label> labels_;
    std::uint64_t search_ = 0;
};

}  // namespace pcclab::fabric
