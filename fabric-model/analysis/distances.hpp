// How far the GPUs are from each other, in links. NVLink counts as a link only between GPUs that the network
// does not join.
#pragma once

#include "topology/wiring.hpp"

namespace pcclab::fabric {

struct Distances {
    /// Over the ordered pairs that have a path. NaN if none has.
    double mean = NAN;
    std::uint32_t longest = 0;
    /// The share of the pairs that have none.
    double cut_off = 0;
};

struct FailureDistances {
    /// Means over the failures, and the longest of any.
    Distances distances;
    std::uint32_t switches_tried = 0;
};

// The topology has no relays yet.

Distances measure_distances(const Wiring& wiring);

/// With each switch failed in turn. Where that would take more than `effort` steps of about a nanosecond,
/// some switches of each kind stand for the others, which is exact if those of a kind are alike.
FailureDistances measure_failures(const Wiring& wiring, double effort);

}  // namespace pcclab::fabric
