// A collective as bulk transfers: who sends how much to whom, and what its slices add to their time.
#pragma once

#include "workload/collective/algorithms.hpp"

namespace pcclab {

/// Transfers that are under way together.
struct CollectivePhase {
    struct Transfer {
        Connection connection;
        /// The size includes the protocol's flags.
        Bytes size;
    };

    /// The kernels' part of the phase's time. All of it is 0 where kernels take no time.
    struct Software {
        /// From the start until the first slice leaves, and from the last slice's arrival until the end.
        Time first{};
        Time last{};
        /// What the kernels add to the time of the bytes, however slow the links are. It includes the two
        /// above.
        Time fill{};
        /// What the busiest channel needs beyond that, however quick the links are.
        Time busy{};
        /// In a ring, what the kernels add to the hops that follow one another, over all its loops.
        Time chain{};
        /// How long after a ring's first channel its last one begins.
        Time stagger{};
    };

    std::vector<Transfer> transfers;
    /// The longest path that a slice takes.
    HopCount depth;
    /// The data enters at one end and must fill the path, so each hop adds its time. In a ring that is not
    /// so, because every hop has data from the start.
    bool fills = true;
    /// The first slice waits for word from its receiver.
    bool is_cleared = true;
    /// While the path fills, this share of the busiest NIC's transfers is under way at a hop, on average.
    double hop_share = 1;
    /// The rest of a phase on NVLink runs beside the phase before or after it, which crosses the network.
    double exposed_share = 1;

    // These describe the connection that sends the most messages, of those across the network if there are
    // any.

    /// The share of its transfer that is in its first message.
    double slice_share = 1;
    /// It sends this many chunks in each step.
    std::int64_t loops = 1;
    std::uint32_t slices_per_chunk = 1;
    std::int64_t messages = 1;
    std::uint32_t slots = 1;
    /// The batches that a channel runs one after another within the phase.
    std::uint32_t batches = 1;

    Software software;
};

/// Returns the phases in order. None is empty.
std::vector<CollectivePhase> phases_of(const Collective& collective);

/// Returns the time of a collective inside one server, with its launch, if nothing else is on NVLink.
Time time_alone(const Collective& collective, const fabric::NvLink& nvlink);

}  // namespace pcclab
