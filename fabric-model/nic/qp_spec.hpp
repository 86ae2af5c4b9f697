// What it takes to open a QP.
#pragma once

#include "link/packet.hpp"
#include "routing/static_routes.hpp"

namespace pcclab::fabric {

struct QpSpec {
    EndpointPair ends;
    QpLabel label;
    Priority priority = default_priority;
    RouteCode route = 0;
    /// The window caps unacknowledged payload, unless it is 0.
    Bytes window;
};

}  // namespace pcclab::fabric
