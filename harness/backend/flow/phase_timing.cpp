#include "backend/flow/phase_timing.hpp"

#include <algorithm>

namespace pcclab {
namespace {

/// The seconds that one slice takes on a link.
struct SliceTimes {
    /// `share` is the slice's share of its transfer.
    SliceTimes(const PhasePaths& paths, double share)
        : alone(paths.port.single * share),
          together(paths.port.together * share),
          nvlink(paths.nvlink.single * share),
          burst(paths.burst_s) {}

    /// Returns the mean time of a hop, over this many, for the slices that take `crowd` seconds together. A
    /// NIC turns to another channel after each burst, so channels that begin in step part by a burst at each
    /// hop, until each has the NIC to itself.
    double mean_hop(double crowd, double hops) const {
        if (crowd <= alone || hops <= 0) return alone;
        const double parting = std::clamp(alone / burst - 1, 0.0, hops);
        return alone + (crowd - alone) * (1 - (parting + 1) / 2 * burst / alone) * parting / hops;
    }

    double alone;
    double together;
    double nvlink;
    double burst;
};

/// A slot is used again only after a round trip, so all windows but the last take one each.
double seconds_through_slots(const CollectivePhase& phase, const PhasePaths& paths, const SliceTimes& slice) {
    const std::int64_t earlier = (phase.messages - 1) / phase.slots;
    const double round = to_seconds(paths.latency + paths.return_delay + phase.software.first) +
                         slice.mean_hop(slice.together, static_cast<double>(earlier + phase.batches));
    const auto last = static_cast<double>(phase.messages - earlier * phase.slots);
    return static_cast<double>(earlier + phase.batches - 1) * round + last * slice.alone;
}

/// Each of a ring's steps waits for the one before it, a hop away.
double seconds_round_ring(const CollectivePhase& phase, const PhasePaths& paths) {
    const HopCount depth = phase.depth;
    const auto loops = static_cast<double>(phase.loops);
    const SliceTimes slice{paths, 1 / (loops * depth.hops() * phase.slices_per_chunk)};
    const bool is_staggered = phase.software.stagger != Time{};
    const double hop = is_staggered ? slice.alone : slice.mean_hop(slice.together, loops * depth.network);
    const double loop = (to_seconds(paths.latency) + hop) * depth.network +
                        (to_seconds(paths.nvlink_delay) + slice.nvlink) * depth.nvlink;
    // In the last step, the other channels' slices follow the first.
    const double rest =
        is_staggered ? to_seconds(phase.software.stagger) : slice.together * phase.slices_per_chunk - hop;
    return loop * loops + to_seconds(phase.software.chain) + rest;
}

}  // namespace

PhaseTiming timing_of(const CollectivePhase& phase, const PhasePaths& paths) {
    const CollectivePhase::Software& software = phase.software;
    const HopCount depth = phase.depth;
    PhaseTiming timing{
        .clear_delay = phase.is_cleared ? std::max(paths.return_delay - software.first, Time{}) : Time{},
        .fill = software.fill,
        .ack_delay = std::max(paths.return_delay - software.last, Time{}),
        .least_s = to_seconds(software.busy)};
    if (depth.network == 0) {
        timing.fill += paths.nvlink_delay * depth.nvlink;
        return timing;
    }
    const SliceTimes slice{paths, phase.slice_share};
    const double last_slice = software.stagger == Time{} ? slice.mean_hop(slice.together, 1)
                                                         : slice.alone + to_seconds(software.stagger);
    timing.least_s = std::max(timing.least_s + last_slice, seconds_through_slots(phase, paths, slice));
    if (phase.fills) {
        // The time of the bytes has one slice of every transfer, and so stands for the first hops.
        const double later_hops = std::max(0.0, depth.network - 1 / phase.hop_share);
        timing.fill +=
            paths.latency * depth.network + paths.nvlink_delay * depth.nvlink +
            from_seconds(slice.mean_hop(slice.together * phase.hop_share, later_hops) * later_hops +
                         slice.nvlink * depth.nvlink);
    } else {
        timing.fill += paths.latency;
        timing.least_s = std::max(timing.least_s, seconds_round_ring(phase, paths) - to_seconds(timing.fill));
    }
    return timing;
}

}  // namespace pcclab
