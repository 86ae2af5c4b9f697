// How far the GPUs are from each other, in links. NVLink counts as a link only between GPUs that the network
// does not join.
#pragma once

#include "topology/wiring.hpp"

namespace pcclab::fabric {

struct Distances {
    /// The mean over the ordered pairs that have a path, or NaN if none has.
    double mean = NAN;
    std::uint32_t longest = 0;
    /// The share of the pairs that have no path.
    double cut_off = 0;
};

struct FailureDistances {
    /// `mean` and `cut_off` are averaged over the failures, and `longest` is the longest under any.
    Distances distances;
    std::uint32_t switches_tried = 0;
};

// Both functions take the topology as it is bought, without relays.

Distances measure_distances(const Wiring& wiring);

/// Measures with each switch failed in turn. If that would take more than `effort` steps of about a
/// nanosecond, a few switches of each colour (see colour_nodes) stand for the others, which is exact if they
/// are symmetric.
FailureDistances measure_failures(const Wiring& wiring, double effort);

}  // namespace pcclab::fabric
