// Cuts of a fabric, and the rates that they allow a collective. A rate is an algorithm bandwidth in Gb/s: the
// size, as nccl-tests means it, divided by the time.
#pragma once

#include <functional>

#include "analysis/capacity_graph.hpp"

namespace pcclab::fabric {

/// A long computation calls this now and then, and returns what it has once the answer is false. An empty
/// function never stops it.
using ShouldContinue = std::function<bool()>;

/// A division of the graph's nodes into parts, each of which is one side of a cut.
struct Partition {
    Partition(const CapacityGraph& graph, std::vector<std::uint32_t> parts);

    std::vector<HostId> gpus_in(const CapacityGraph& graph, std::uint32_t part) const;

    std::vector<std::uint32_t> part_of;
    /// The bandwidth that leaves each part, and that enters it.
    std::vector<double> out_gbps;
    std::vector<double> in_gbps;
};

/// Puts the first half of the GPUs in part 0 and the others in part 1, with each switch on the side that
/// makes the cut smallest.
Partition cut_in_halves(const CapacityGraph& graph);
/// Returns the cuts that are cheap to find: around each GPU, server, rack and pod, between the halves, and in
/// a small fabric the narrowest of all.
std::vector<Partition> quick_cuts(const CapacityGraph& graph);

/// An upper bound on a collective's rate, set by the data that must leave one side of a cut.
struct CutBound {
    double gbps = INFINITY;
    double cut_gbps = 0;
    std::vector<HostId> side;
    /// No cut gives a lower bound. This is false if the search was stopped, or did not try every cut.
    bool is_tightest = true;
};

/// Returns Zhou and Sun's bound: the least bandwidth that leaves any set of the GPUs.
CutBound allreduce_cut(const CapacityGraph& graph, const ShouldContinue& should_continue = {});
/// Returns ForestColl's bottleneck cut (Zhao et al.): the least bandwidth that leaves any set of the GPUs,
/// per GPU in the set.
CutBound allgather_cut(const CapacityGraph& graph, const ShouldContinue& should_continue = {});
/// Returns the sparsest cut. That problem is NP-hard, so only a tiny fabric has all its cuts tried, and any
/// other has the likely ones.
CutBound alltoall_cut(const CapacityGraph& graph, const ShouldContinue& should_continue = {});

}  // namespace pcclab::fabric
