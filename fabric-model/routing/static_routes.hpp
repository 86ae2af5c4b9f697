// Routes fixed before the run, chosen to spread traffic that is known.
#pragma once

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

struct StaticRoute {
    EndpointPair ends;
    RouteCode code = 0;
};

}  // namespace pcclab::fabric
