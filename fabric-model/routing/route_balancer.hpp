// Chooses static routes that spread known traffic.
#pragma once

#include "routing/static_routes.hpp"

namespace pcclab::fabric {

/// Traffic between two hosts, given by a pair of their ports that has a path.
struct Demand {
    EndpointPair ends;
    Bytes size;
    std::uint32_t phase = 0;
};

/// Returns a route for each demand, chosen to keep the fullest links as light as it can. Demands of one phase
/// are under way together and the others may be, so it balances each phase, and also all of them together.
///
/// Where a host has several ports, it may take any pair that has a path, and so a longer way if the shortest
/// is busy. Equal demands that need not share a link, such as a permutation on a non-blocking Clos, do not.
std::vector<StaticRoute> balance_routes(const Routes& routes, std::span<const Demand> demands,
                                        std::uint64_t seed);

}  // namespace pcclab::fabric
