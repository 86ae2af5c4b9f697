// What a collective or a flow puts on the fabric's links.
#pragma once

#include <vector>

#include "backend/packet/deployment.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

struct LinkUse {
    /// The part of the traffic that one port sends.
    struct OnLink {
        fabric::PortId port;
        /// The bytes count their headers.
        double bytes = 0;
        /// This is the link's busy share of the time, if the traffic is alone and its tightest link is full.
        double load = 0;
        /// This is that share if only the NICs' ports held the traffic back. Above 1, the link is congested.
        double demand = 0;
        double qps = 0;
        /// Links that leave the same tier upwards have the same number here. So do those that go down, or
        /// across.
        std::uint32_t tier_and_way = 0;
    };

    LinkUse() = default;
    /// Lays the transfers on the routes and the link rates of the moment. Those on NVLink are left out.
    LinkUse(const Deployment& deployment, std::vector<CollectivePhase::Transfer> all);

    void list_state(State& state) {
        state(transfers, links, sources, destinations, senders, receivers, payload, wire_bytes, largest,
              least_packets, least_s, round_trip);
    }

    std::vector<CollectivePhase::Transfer> transfers;
    std::vector<OnLink> links;
    /// These list the ports that send, the first ports of the NICs that receive, and the servers of both,
    /// once each.
    std::vector<fabric::Endpoint> sources;
    std::vector<fabric::Endpoint> destinations;
    std::vector<std::uint32_t> senders;
    std::vector<std::uint32_t> receivers;
    /// These are the bytes of all transfers, without headers and with them, and the payload of the largest.
    double payload = 0;
    double wire_bytes = 0;
    Bytes largest;
    /// The transfers take at least this many packets of data and clear-to-sends.
    double least_packets = 0;
    /// The tightest link takes this many seconds over its bytes.
    double least_s = 0;
    /// This is the longest round trip of any QP on an idle fabric.
    Time round_trip{};
};

}  // namespace pcclab
