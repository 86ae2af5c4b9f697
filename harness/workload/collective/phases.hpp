// A collective seen from afar: who sends how much to whom, without the chunks.
#pragma once

#include "workload/collective/algorithms.hpp"

namespace pcclab {

/// Transfers that are under way together.
struct Phase {
    struct Transfer {
        Connection connection;
        /// With the protocol's flags.
        Bytes size;
    };

    std::vector<Transfer> transfers;
    Depth depth;
    /// The data enters at one end, so each hop adds its time. In a ring every hop has data from the start.
    bool fills = true;
    /// The part of a transfer that goes as one message; in a ring, of what it sends in one step.
    double slice_share = 1;
    /// How often a connection fills all its slots.
    std::int64_t windows = 0;
};

/// In order. None is empty.
std::vector<Phase> phases_of(const Collective& collective);

}  // namespace pcclab
