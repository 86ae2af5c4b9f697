// A collective as bulk transfers: who sends how much to whom, without the chunks.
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

    std::vector<Transfer> transfers;
    HopCount depth;
    /// The data enters at one end and must fill the path, so each hop adds its time. In a ring that is not
    /// so, because every hop has data from the start.
    bool fills = true;
    /// The share of a transfer that goes as one message. In a ring it is a share of what is sent in one step.
    double slice_share = 1;
    /// How often a connection fills all its slots.
    std::int64_t windows = 0;
};

/// Returns the phases in order. None is empty.
std::vector<CollectivePhase> phases_of(const Collective& collective);

}  // namespace pcclab
