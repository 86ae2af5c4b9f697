// One path through a fabric, and the fabric's longest round trip.
#pragma once

#include <vector>

#include "routing/routes.hpp"

namespace pcclab::fabric {

/// The egress ports that a packet passes, and their rate and delay when idle.
struct Path {
    /// Follows the first of the equal next hops. The path has no ports if there is no route.
    static Path any(const Routes& routes, EndpointPair ends);

    Rate bottleneck() const;
    /// Returns twice the delays, plus one `frame` serialised on each link. With a payload for the frame, this
    /// is HPCC's base RTT.
    Time round_trip(Bytes frame) const;
    Bytes bandwidth_delay(Bytes frame) const { return bottleneck().bytes_in(round_trip(frame)); }

    const Wiring* wiring;
    std::vector<PortId> ports;
};

/// Tells `add` how much of `amount` each port sends, when every switch shares what it gets equally among its
/// next hops. There must be a route.
void spread_over_paths(const Routes& routes, EndpointPair ends, double amount,
                       const std::function<void(PortId, double)>& add);

/// Does the same for a QP that shares `amount` equally among those of its planes that have a route. Returns
/// false, and tells nothing, if none has.
bool spread_over_planes(const Routes& routes, EndpointPair ends, double amount,
                        const std::function<void(PortId, double)>& add);

/// Returns the greatest bandwidth-delay product between any two hosts.
Bytes largest_bandwidth_delay(const Routes& routes, Bytes frame);
/// Returns the longest idle round trip between two hosts. With 32 leaves or more, it searches from a sample
/// of them.
Time longest_round_trip(const Routes& routes, Bytes frame);

}  // namespace pcclab::fabric
