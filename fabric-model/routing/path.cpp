#include "routing/path.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace pcclab::fabric {

Path Path::any(const Routes& routes, EndpointPair ends) {
    return {&routes.wiring(), routes.trace(ends, [](NodeId, std::uint32_t) { return 0U; })};
}

Rate Path::bottleneck() const {
    Rate least = fastest_link;
    for (const PortId port : ports) least = std::min(least, wiring->link(port).rate);
    return least;
}

Time Path::round_trip(Bytes frame) const {
    Time total{};
    for (const PortId port : ports) {
        total += 2 * wiring->link(port).delay + wiring->link(port).rate.time_for(frame);
    }
    return total;
}

Bytes largest_bandwidth_delay(const Routes& routes, Bytes frame) {
    // Ports with like links to one switch are alike, so the first and last of each kind stand for all.
    const Wiring& wiring = routes.wiring();
    std::map<std::tuple<NodeId, Rate, Time>, EndpointPair> kinds;
    for (Endpoint port = 0; port < wiring.endpoints(); ++port) {
        const Link& link = wiring.link(port);
        kinds.try_emplace({wiring.peer_node(port), link.rate, link.delay}, EndpointPair{port, port})
            .first->second.destination = port;
    }
    Bytes largest;
    for (const auto& from : kinds) {
        for (const auto& to : kinds) {
            const EndpointPair ends{from.second.source, to.second.destination};
            if (ends.source != ends.destination) {
                largest = std::max(largest, Path::any(routes, ends).bandwidth_delay(frame));
            }
        }
    }
    return largest;
}

}  // namespace pcclab::fabric
