#pragma once

#include "link/packet.hpp"
#include "routing/static_routes.hpp"

namespace pcclab::fabric {

struct QpSpec {
    EndpointPair ends;
    QpLabel label;
    Priority priority = default_priority;
    RouteCode route = 0;
    /// A cap on unacknowledged payload, or 0 for none.
    Bytes window;
};

}  // namespace pcclab::fabric
