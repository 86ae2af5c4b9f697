#pragma once

#include "analysis/capacity_graph.hpp"

namespace pcclab::fabric {

/// Dinic's algorithm, searching from the sinks. The bounds ask it thousands of questions with many sources,
/// and so each costs only what lies between the sinks and the nearest of those.
class MaxFlow {
public:
    /// With `reversed`, every arc points the other way.
    explicit MaxFlow(const CapacityGraph& graph, bool reversed = false);

    /// What a node can give: 0 at first, and INFINITY for a source.
    void set_supply(NodeId node, double gbps) { supplies_[node] = gbps; }

    /// The most that can reach `sinks`, but it may stop at `enough`. It leaves no flow behind.
    double flow_into(std::span<const NodeId> sinks, double enough = INFINITY);
    /// After less than `enough`: whether the node is with the sinks in a minimum cut.
    bool is_with_sinks(NodeId node) const { return marks_[node].search == search_; }

private:
    using ArcId = CapacityGraph::ArcId;

    struct Mark {
        std::uint64_t search = 0;
        std::uint32_t depth = 0;
        /// Its arcs before this one lead to no more supply in this search.
        std::uint32_t next = 0;
    };

    bool find_supplies(std::span<const NodeId> sinks);
    double pull(NodeId sink, double wanted);
    void lower(double& amount, double by);

    const CapacityGraph& graph_;
    /// For each arc, what can still come the other way along it.
    std::vector<double> room_;
    std::vector<double> supplies_;
    std::vector<std::pair<double*, double>> undo_;
    std::vector<Mark> marks_;
    std::vector<NodeId> reached_;
    std::vector<ArcId> path_;
    std::uint64_t search_ = 0;
};

}  // namespace pcclab::fabric
