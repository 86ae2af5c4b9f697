#pragma once

#include "routing/static_routes.hpp"

namespace pcclab::fabric {

/// Between the hosts of two ports that have a path.
struct Demand {
    EndpointPair ends;
    Bytes size;
    std::uint32_t phase = 0;
};

/// A route for each demand, such that the fullest links are as light as may be: it makes small the sum over
/// links of rate times the eighth power of load over rate. Demands of one phase are under way together and
/// the others may be, so each phase is balanced, and all together too.
///
/// Where a host has several ports, any pair that has a path may be taken, and so a longer way if the shortest
/// is busy. Equal demands that can go without sharing a link, such as a permutation on a non-blocking Clos,
/// end up so.
std::vector<StaticRoute> balance_routes(const Routes& routes, std::span<const Demand> demands,
                                        std::uint64_t seed);

}  // namespace pcclab::fabric
