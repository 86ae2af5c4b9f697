// Routes fixed before the run, chosen to spread traffic that is known.
#pragma once

#include <span>
#include <vector>

#include "routing/routes.hpp"

namespace pcclab::fabric {

/// A path as a number that the packet carries. Each switch with a choice takes one digit off it, in the base
/// of that choice, so any number is some shortest path.
using RouteCode = std::uint32_t;

constexpr std::uint32_t take_choice(RouteCode& code, std::uint32_t count) {
    const std::uint32_t choice = code % count;
    code /= count;
    return choice;
}

struct Demand {
    EndpointPair ends;
    Bytes size;
};

/// A route for each demand, making the sum over links of load squared over rate small.
/// Equal demands that can go without sharing a link, such as a permutation on a non-blocking Clos, end up so.
std::vector<RouteCode> balance_routes(const Routes& routes, std::span<const Demand> demands,
                                      std::uint64_t seed);

}  // namespace pcclab::fabric
