#pragma once

#include <vector>

#include "routing/routes.hpp"

namespace pcclab::fabric {

/// The egress ports that a packet passes, and what they come to when nothing else is on them.
struct Path {
    /// Along the first of the equal next hops. Empty if there is no way.
    static Path any(const Routes& routes, EndpointPair ends);

    Rate bottleneck() const;
    /// Twice the delays, and one `frame` serialised on each link. With a payload for the frame, this is
    /// HPCC's base RTT.
    Time round_trip(Bytes frame) const;
    Bytes bandwidth_delay(Bytes frame) const { return bottleneck().bytes_in(round_trip(frame)); }

    const Wiring* wiring;
    std::vector<PortId> ports;
};

/// The greatest bandwidth-delay product between any two hosts.
Bytes largest_bandwidth_delay(const Routes& routes, Bytes frame);
/// The longest idle round trip between two hosts. With 32 leaves or more, it is the longest from a sample of
/// them.
Time longest_round_trip(const Routes& routes, Bytes frame);

}  // namespace pcclab::fabric
