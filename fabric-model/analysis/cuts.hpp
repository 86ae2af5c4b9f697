// Cuts of a fabric, and the rates that they allow a collective. A rate is an algorithm bandwidth in Gb/s: the
// size as nccl-tests means it, over the time.
#pragma once

#include <functional>

#include "analysis/capacity_graph.hpp"

namespace pcclab::fabric {

/// Asked now and then. Once it says no, a bound returns what it has.
using GoOn = std::function<bool()>;

/// The graph's nodes in parts, each of which is one side of a cut.
struct Partition {
    Partition(const CapacityGraph& graph, std::vector<std::uint32_t> parts);

    std::vector<HostId> gpus_in(const CapacityGraph& graph, std::uint32_t part) const;

    std::vector<std::uint32_t> part_of;
    /// By part.
    std::vector<double> out_gbps;
    std::vector<double> in_gbps;
};

/// The first half of the GPUs as part 0 and the others as part 1, with each switch where it leaves the least
/// between them.
Partition cut_in_halves(const CapacityGraph& graph);
/// Each GPU alone; each server, rack and pod; the halves; and in a small fabric its narrowest cut.
std::vector<Partition> quick_cuts(const CapacityGraph& graph);

/// No schedule passes this rate, because of what must leave one side of a cut.
struct CutBound {
    double gbps = INFINITY;
    double cut_gbps = 0;
    std::vector<HostId> side;
    /// No cut gives less. False if it was stopped, or did not try them all.
    bool is_tightest = true;
};

// Each needs two GPUs or more.

/// Zhou and Sun's: the least bandwidth that leaves some of the GPUs.
CutBound allreduce_cut(const CapacityGraph& graph, const GoOn& go_on = {});
/// ForestColl's bottleneck cut (Zhao et al.): the least bandwidth that leaves some of the GPUs, for each of
/// them.
CutBound allgather_cut(const CapacityGraph& graph, const GoOn& go_on = {});
/// The sparsest cut: of all in a tiny fabric, and of the likely ones in any other, since the problem is
/// NP-hard.
CutBound alltoall_cut(const CapacityGraph& graph, const GoOn& go_on = {});

}  // namespace pcclab::fabric
