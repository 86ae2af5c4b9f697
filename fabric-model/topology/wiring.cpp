#include "topology/wiring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace pcclab::fabric {

Wiring::Wiring(Topology topology)
    : topology_(std::move(topology)),
      first_port_(topology_.nodes() + 1),
      ends_(2 * topology_.links.size()),
      tiers_(topology_.nodes()) {
    for (const Link& link : topology_.links) {
        ++first_port_[link.a + 1];
        ++first_port_[link.b + 1];
        lookahead_ = std::min(lookahead_, link.delay);
    }
    std::partial_sum(first_port_.begin(), first_port_.end(), first_port_.begin());
    std::vector<PortId> next = first_port_;
    for (std::uint32_t index = 0; index < topology_.links.size(); ++index) {
        const Link& link = topology_.links[index];
        const PortId a = next[link.a]++;
        const PortId b = next[link.b]++;
        ends_[a] = {link.a, b, index};
        ends_[b] = {link.b, a, index};
    }

    std::vector<NodeId> reached(topology_.hosts);
    std::iota(reached.begin(), reached.end(), 0);
    for (std::size_t i = 0; i < reached.size(); ++i) {
        const NodeId node = reached[i];
        for (PortId port = first_port(node); port < first_port(node + 1); ++port) {
            const NodeId other = peer_node(port);
            if (!topology_.is_switch(other) || tiers_[other] != 0) continue;
            tiers_[other] = tiers_[node] + 1;
            reached.push_back(other);
        }
    }
}

std::string Wiring::name_of(PortId port) const {
    const NodeId node = node_of(port);
    return fmt::format("{} port {} (to {})", topology_.name_of(node), port - first_port(node),
                       topology_.name_of(peer_node(port)));
}

PortId Wiring::first_port_of_server(std::uint32_t server) const {
    return first_port(std::min(server * topology_.gpus_per_server, topology_.hosts));
}

std::uint32_t Wiring::nic_ports(Endpoint first) const {
    return topology_.planes > 1 ? topology_.planes
                                : std::min(ports_per_nic, first_port(node_of(first) + 1) - first);
}

std::vector<Rate> Wiring::nic_rates(Endpoint first) const {
    if (topology_.planes > 1) return {node_rate(node_of(first))};
    const Endpoint end = first + nic_ports(first);
    std::vector<Rate> rates;
    for (Endpoint endpoint = first; endpoint < end; ++endpoint) rates.push_back(link(endpoint).rate);
    return rates;
}

Rate Wiring::node_rate(NodeId node) const {
    Rate total;
    for (PortId port = first_port(node); port < first_port(node + 1); ++port) total = total + link(port).rate;
    return total;
}

}  // namespace pcclab::fabric
