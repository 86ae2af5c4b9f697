#include "analysis/max_flow.hpp"

namespace pcclab::fabric {
namespace {

/// A residual capacity below one bit a second is only rounding error.
constexpr double no_residual = 1e-9;

}  // namespace

MaxFlow::MaxFlow(const CapacityGraph& graph, bool reversed)
    : graph_(graph), supplies_(graph.nodes()), marks_(graph.nodes()) {
    for (ArcId arc = 0; arc < graph.arcs().size(); ++arc)
        residual_.push_back(graph.arcs()[reversed ? arc : arc ^ 1].gbps);
}

double MaxFlow::flow_into(std::span<const NodeId> sinks, double enough) {
    double flow = 0;
    while (flow + no_residual < enough && find_supplies(sinks)) {
        for (const NodeId sink : sinks) flow += pull(sink, enough - flow);
    }
    for (; !undo_.empty(); undo_.pop_back()) *undo_.back().first = undo_.back().second;
    return flow;
}

void MaxFlow::lower(double& amount, double by) {
    undo_.emplace_back(&amount, amount);
    amount -= by;
}

/// Marks the nodes with their distance from the sinks, as far as the nearest source. Returns whether any
/// supply can reach the sinks.
bool MaxFlow::find_supplies(std::span<const NodeId> sinks) {
    ++search_;
    reached_.assign(sinks.begin(), sinks.end());
    for (const NodeId sink : sinks) marks_[sink] = {search_};
    bool found = false;
    for (std::size_t i = 0; i < reached_.size(); ++i) {
        const NodeId node = reached_[i];
        if (std::isinf(supplies_[node])) return true;
        found |= supplies_[node] > no_residual;
        for (const ArcId arc : graph_.leaving(node)) {
            const NodeId other = graph_.arcs()[arc].to;
            if (marks_[other].search == search_ || residual_[arc] <= no_residual) continue;
            marks_[other] = {search_, marks_[node].depth + 1};
            reached_.push_back(other);
        }
    }
    return found;
}

double MaxFlow::pull(NodeId sink, double wanted) {
    double pulled = 0;
    path_.clear();
    while (pulled + no_residual < wanted) {
        const NodeId node = path_.empty() ? sink : graph_.arcs()[path_.back()].to;
        if (supplies_[node] > no_residual) {
            double amount = std::min(supplies_[node], wanted - pulled);
            for (const ArcId arc : path_) amount = std::min(amount, residual_[arc]);
            lower(supplies_[node], amount);
            for (const ArcId arc : path_) {
                lower(residual_[arc], amount);
                lower(residual_[arc ^ 1], -amount);
            }
            pulled += amount;
            path_.erase(std::ranges::find_if(path_, [&](ArcId arc) { return residual_[arc] <= no_residual; }),
                        path_.end());
            continue;
        }
        const std::span<const ArcId> arcs = graph_.leaving(node);
        Mark& mark = marks_[node];
        const auto leads_on = [&](ArcId arc) {
            const Mark& other = marks_[graph_.arcs()[arc].to];
            return residual_[arc] > no_residual && other.search == search_ && other.depth == mark.depth + 1;
        };
        while (mark.next < arcs.size() && !leads_on(arcs[mark.next])) ++mark.next;
        if (mark.next < arcs.size()) {
            path_.push_back(arcs[mark.next]);
            continue;
        }
        if (path_.empty()) break;
        ++marks_[graph_.tail(path_.back())].next;
        path_.pop_back();
    }
    return pulled;
}

}  // namespace pcclab::fabric
