#include "routing/path.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace pcclab::fabric {
namespace {

/// Host ports with equal links to one switch are interchangeable, so the first and the last of each such
/// group stand for all.
std::vector<EndpointPair> kinds_of_port(const Wiring& wiring) {
    std::map<std::tuple<NodeId, Rate, Time>, EndpointPair> kinds;
    for (Endpoint port = 0; port < wiring.endpoints(); ++port) {
        const Link& link = wiring.link(port);
        kinds.try_emplace({wiring.peer_node(port), link.rate, link.delay}, EndpointPair{port, port})
            .first->second.destination = port;
    }
    std::vector<EndpointPair> list;
    for (const auto& kind : kinds) list.push_back(kind.second);
    return list;
}

}  // namespace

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

void spread_over_paths(const Routes& routes, EndpointPair ends, double amount,
                       const std::function<void(PortId, double)>& add) {
    const Wiring& wiring = routes.wiring();
    add(ends.source, amount);
    std::map<NodeId, double> front{{wiring.peer_node(ends.source), amount}};
    while (wiring.topology().is_switch(front.begin()->first)) {
        std::map<NodeId, double> next;
        for (const auto& [node, arriving] : front) {
            const std::span<const LocalPort> hops = routes.next_hops(node, ends.destination);
            for (const LocalPort hop : hops) {
                const double share = arriving / static_cast<double>(hops.size());
                add(wiring.first_port(node) + hop, share);
                next[wiring.peer_node(wiring.first_port(node) + hop)] += share;
            }
        }
        front = std::move(next);
    }
}

bool spread_over_planes(const Routes& routes, EndpointPair ends, double amount,
                        const std::function<void(PortId, double)>& add) {
    std::vector<EndpointPair> working;
    for (std::uint32_t plane = 0; plane < routes.wiring().topology().planes; ++plane) {
        if (routes.distance(on_plane(ends, plane))) working.push_back(on_plane(ends, plane));
    }
    for (const EndpointPair& one : working)
        spread_over_paths(routes, one, amount / static_cast<double>(working.size()), add);
    return !working.empty();
}

Bytes largest_bandwidth_delay(const Routes& routes, Bytes frame) {
    const std::vector<EndpointPair> kinds = kinds_of_port(routes.wiring());
    Bytes largest;
    for (const EndpointPair& from : kinds) {
        for (const EndpointPair& to : kinds) {
            if (from.source == to.destination) continue;
            largest =
                std::max(largest, Path::any(routes, {from.source, to.destination}).bandwidth_delay(frame));
        }
    }
    return largest;
}

Time longest_round_trip(const Routes& routes, Bytes frame) {
    const std::vector<EndpointPair> kinds = kinds_of_port(routes.wiring());
    Time longest{};
    Endpoint farthest = 0;
    const auto search_from = [&](Endpoint source) {
        for (const EndpointPair& to : kinds) {
            if (source == to.destination) continue;
            const Time time = Path::any(routes, {source, to.destination}).round_trip(frame);
            if (time > longest) std::tie(longest, farthest) = std::pair{time, to.destination};
        }
    };
    // Trying every pair would take seconds on the largest fabrics. So this searches from a sample, and then
    // from the farthest port that was found, where a longest path is likely to end.
    constexpr std::size_t most_sources = 32;
    for (std::size_t i = 0; i < kinds.size(); i += kinds.size() / most_sources + 1)
        search_from(kinds[i].source);
    search_from(farthest);
    return longest;
}

}  // namespace pcclab::fabric
