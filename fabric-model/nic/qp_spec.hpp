// What it takes to open a QP.
#pragma once

#include "link/packet.hpp"
#include "routing/static_routes.hpp"

namespace pcclab::fabric {

struct QpSpec {
    EndpointPair ends;
    QpLabel label;
    Priority priority = default_priority;
    /// A UET QP uses this many pairs of ports, from `ends` on.
    std::uint8_t planes = 1;
    RouteCode route = 0;
    /// The window caps unacknowledged payload, unless it is 0.
    Bytes window;
};

/// Returns the tag by which firmware knows the QP's flow. QPs that share a context have one tag.
constexpr std::uint32_t flow_tag(const QpSpec& spec, bool shares_context) {
    return static_cast<std::uint32_t>(
        mix(mix(spec.ends.source, spec.ends.destination), shares_context ? 0 : spec.label.bits()));
}

constexpr std::uint32_t qp_number(const QpSpec& spec) {
    return mix(spec.label.bits(), spec.ends.destination) & 0xffffff;
}

}  // namespace pcclab::fabric
