#include "analysis/cuts.hpp"

#include <cassert>

#include "analysis/max_flow.hpp"
#include "support/disjoint_sets.hpp"

namespace pcclab::fabric {
namespace {

constexpr double cut_tolerance = 1e-9;

bool may_continue(const ShouldContinue& should_continue) {
    return !should_continue || should_continue();
}

/// Returns the minimum cut that the last flow found. Part 0 is the side that sends.
Partition sides_of(const CapacityGraph& graph, const MaxFlow& flow, bool reversed = false) {
    std::vector<std::uint32_t> parts(graph.nodes());
    for (NodeId node = 0; node < graph.nodes(); ++node)
        parts[node] = flow.is_with_sinks(node) != reversed ? 1 : 0;
    return {graph, std::move(parts)};
}

/// Returns the minimum cut from the chosen GPUs to the others. `chosen` takes an index into graph.gpus().
Partition cut_around(const CapacityGraph& graph, const std::function<bool(std::size_t)>& chosen) {
    MaxFlow flow{graph};
    std::vector<NodeId> sinks;
    for (std::size_t index = 0; index < graph.gpus().size(); ++index) {
        if (chosen(index)) {
            flow.set_supply(graph.gpus()[index], INFINITY);
        } else {
            sinks.push_back(graph.gpus()[index]);
        }
    }
    flow.flow_into(sinks);
    return sides_of(graph, flow);
}

/// Splits the graph into the groups of nodes that are connected at this level and below.
Partition cut_above(const CapacityGraph& graph, std::uint32_t level) {
    DisjointSets sets{graph.nodes()};
    for (CapacityGraph::ArcId arc = 0; arc < graph.arcs().size(); ++arc) {
        const NodeId upper = graph.arcs()[arc].to;
        if (graph.level(upper) <= level && graph.level(graph.tail(arc)) < graph.level(upper))
            sets.unite(graph.tail(arc), upper);
    }
    std::vector<std::uint32_t> parts(graph.nodes());
    for (NodeId node = 0; node < graph.nodes(); ++node) parts[node] = sets.find(node);
    return {graph, std::move(parts)};
}

/// Finds the smallest cut between any GPUs. Each GPU is the sink once and a source from then on, since every
/// cut that separates it from the first GPU has then been tried.
Partition narrowest_cut(const CapacityGraph& graph, const ShouldContinue& should_continue,
                        bool& is_complete) {
    const std::span<const HostId> gpus = graph.gpus();
    std::vector<std::uint32_t> first_alone(graph.nodes(), 1);
    first_alone[gpus[0]] = 0;
    Partition least{graph, std::move(first_alone)};
    for (const bool reversed : {false, true}) {
        MaxFlow flow{graph, reversed};
        for (std::size_t index = 1; index < gpus.size() && (is_complete = may_continue(should_continue));
             ++index) {
            flow.set_supply(gpus[index - 1], INFINITY);
            if (flow.flow_into(gpus.subspan(index, 1), least.out_gbps[0]) <
                least.out_gbps[0] * (1 - cut_tolerance) - cut_tolerance)
                least = sides_of(graph, flow, reversed);
        }
        if (graph.is_duplex()) break;
    }
    return least;
}

void tighten_alltoall(CutBound& bound, const CapacityGraph& graph, const Partition& cut) {
    const auto all = static_cast<double>(graph.gpus().size());
    std::vector<double> inside(cut.out_gbps.size());
    for (const HostId gpu : graph.gpus()) ++inside[cut.part_of[gpu]];
    for (std::uint32_t part = 0; part < inside.size(); ++part) {
        if (inside[part] == 0 || inside[part] == all) continue;
        const double capacity = std::min(cut.out_gbps[part], cut.in_gbps[part]);
        const double rate = capacity * all / (inside[part] * (all - inside[part]));
        if (rate < bound.gbps * (1 - cut_tolerance)) bound = {rate, capacity, cut.gpus_in(graph, part)};
    }
}

}  // namespace

Partition::Partition(const CapacityGraph& graph, std::vector<std::uint32_t> parts)
    : part_of(std::move(parts)), out_gbps(std::ranges::max(part_of) + 1), in_gbps(out_gbps.size()) {
    for (CapacityGraph::ArcId arc = 0; arc < graph.arcs().size(); ++arc) {
        const auto [to, gbps] = graph.arcs()[arc];
        if (part_of[graph.tail(arc)] == part_of[to]) continue;
        out_gbps[part_of[graph.tail(arc)]] += gbps;
        in_gbps[part_of[to]] += gbps;
    }
}

std::vector<HostId> Partition::gpus_in(const CapacityGraph& graph, std::uint32_t part) const {
    std::vector<HostId> gpus = graph.gpus();
    std::erase_if(gpus, [&](HostId gpu) { return part_of[gpu] != part; });
    return gpus;
}

Partition cut_in_halves(const CapacityGraph& graph) {
    return cut_around(graph, [&](std::size_t index) { return 2 * index < graph.gpus().size(); });
}

std::vector<Partition> quick_cuts(const CapacityGraph& graph) {
    constexpr std::uint32_t most_levels = 6;
    constexpr std::size_t small_fabric = 256;
    std::uint32_t top = 1;
    for (NodeId node = 0; node < graph.nodes(); ++node) top = std::max(top, graph.level(node));
    std::vector<Partition> cuts;
    for (std::uint32_t level = 0; level <= std::min(top, most_levels); ++level) {
        Partition cut = cut_above(graph, level);
        if (cuts.empty() || cut.part_of != cuts.back().part_of) cuts.push_back(std::move(cut));
    }
    if (graph.gpus().size() < 2) return cuts;
    cuts.push_back(cut_in_halves(graph));
    if (bool is_complete = true; graph.gpus().size() <= small_fabric)
        cuts.push_back(narrowest_cut(graph, {}, is_complete));
    return cuts;
}

CutBound allreduce_cut(const CapacityGraph& graph, const ShouldContinue& should_continue) {
    bool is_complete = true;
    const Partition cut = narrowest_cut(graph, should_continue, is_complete);
    return {cut.out_gbps[0], cut.out_gbps[0], cut.gpus_in(graph, 0), is_complete};
}

/// Every GPU can give all the others x a second if, with a supply of x at each of the n, n x can flow into
/// any one. A flow that falls short shows a cut with a lower x, which is tried next (Dinkelbach's method).
CutBound allgather_cut(const CapacityGraph& graph, const ShouldContinue& should_continue) {
    assert(graph.gpus().size() >= 2 && "a collective has two GPUs or more");
    const std::span<const HostId> gpus = graph.gpus();
    const auto all = static_cast<double>(gpus.size());
    MaxFlow flow{graph};
    CutBound bound;
    std::size_t index = 0;
    const auto take = [&](const Partition& cut) {
        std::vector<HostId> side = cut.gpus_in(graph, 0);
        const double rate = all * cut.out_gbps[0] / static_cast<double>(side.size());
        if (!(rate < bound.gbps * (1 - cut_tolerance))) return false;
        bound = {rate, cut.out_gbps[0], std::move(side)};
        for (const HostId gpu : gpus.subspan(index)) flow.set_supply(gpu, rate / all);
        return true;
    };
    std::vector<std::uint32_t> first_alone(graph.nodes());
    first_alone[gpus[0]] = 1;
    take({graph, std::move(first_alone)});
    while (index < gpus.size() && (bound.is_tightest = may_continue(should_continue))) {
        const bool falls_short = flow.flow_into(gpus.subspan(index, 1), bound.gbps) <
                                 bound.gbps * (1 - cut_tolerance) - cut_tolerance;
        if (!falls_short || !take(sides_of(graph, flow))) flow.set_supply(gpus[index++], INFINITY);
    }
    return bound;
}

CutBound alltoall_cut(const CapacityGraph& graph, const ShouldContinue& should_continue) {
    assert(graph.gpus().size() >= 2 && "a collective has two GPUs or more");
    constexpr std::size_t tiny_fabric = 12;
    const std::size_t all = graph.gpus().size();
    CutBound bound;
    for (const Partition& cut : quick_cuts(graph)) tighten_alltoall(bound, graph, cut);
    if (all <= tiny_fabric) {
        for (std::size_t set = 1; set + 1 < std::size_t{1} << all; ++set)
            tighten_alltoall(bound, graph,
                             cut_around(graph, [&](std::size_t index) { return (set >> index & 1) != 0; }));
        return bound;
    }
    // Cubes, tori and rails are cut in two by one digit of the hosts' numbers.
    for (std::size_t period = 2; period < all && may_continue(should_continue); ++period) {
        if (all % period == 0)
            tighten_alltoall(bound, graph, cut_around(graph, [&](std::size_t index) {
                                 return index % period < period / 2;
                             }));
    }
    bound.is_tightest = false;
    return bound;
}

}  // namespace pcclab::fabric
