// Maximum flows and minimum cuts of a CapacityGraph.
#pragma once

#include "analysis/capacity_graph.hpp"

namespace pcclab::fabric {

/// Dinic's algorithm, searching from the sinks. The bounds make thousands of queries with many sources, and
/// this way each visits only the nodes between the sinks and the nearest source.
class MaxFlow {
public:
    /// With `reversed`, every arc points the other way.
    explicit MaxFlow(const CapacityGraph& graph, bool reversed = false);

    /// Sets what a node can supply, which is 0 at first. INFINITY makes it a source.
    void set_supply(NodeId node, double gbps) { supplies_[node] = gbps; }

    /// Returns the most that can flow into `sinks`, but may stop once that is `enough`. The flow is undone
    /// afterwards.
    double flow_into(std::span<const NodeId> sinks, double enough = INFINITY);
    /// Returns whether the node is on the sinks' side of a minimum cut. This holds only after flow_into() has
    /// returned less than `enough`.
    bool is_with_sinks(NodeId node) const { return marks_[node].search == search_; }

private:
    using ArcId = CapacityGraph::ArcId;

    struct Mark {
        std::uint64_t search = 0;
        std::uint32_t depth = 0;
        /// The node's arcs before this index lead to no more supply in this search.
        std::uint32_t next = 0;
    };

    bool find_supplies(std::span<const NodeId> sinks);
    double pull(NodeId sink, double wanted);
    void lower(double& amount, double by);

    const CapacityGraph& graph_;
    /// For each arc, the residual capacity in the opposite direction.
    std::vector<double> residual_;
    std::vector<double> supplies_;
    std::vector<std::pair<double*, double>> undo_;
    std::vector<Mark> marks_;
    std::vector<NodeId> reached_;
    std::vector<ArcId> path_;
    std::uint64_t search_ = 0;
};

}  // namespace pcclab::fabric
