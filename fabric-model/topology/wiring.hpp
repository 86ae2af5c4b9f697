// A topology seen from its ports.
#pragma once

#include <span>
#include <vector>

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// Every port of the fabric has one number: the hosts' ports first, and each node's in the order of its
/// links.
using PortId = std::uint32_t;
/// A host's port, which is what packets are addressed to.
using Endpoint = PortId;

/// A host's ports pair up into NICs, unless they are on planes.
inline constexpr std::uint32_t ports_per_nic = 2;

class Wiring {
public:
    explicit Wiring(Topology topology);

    const Topology& topology() const { return topology_; }
    std::uint32_t ports() const { return first_port_.back(); }
    std::uint32_t endpoints() const { return first_port_[topology_.hosts]; }
    /// `node` may also be one past the last node.
    PortId first_port(NodeId node) const { return first_port_[node]; }
    std::uint32_t degree(NodeId node) const { return first_port_[node + 1] - first_port_[node]; }

    NodeId node_of(PortId port) const { return ends_[port].node; }
    PortId peer(PortId port) const { return ends_[port].peer; }
    NodeId peer_node(PortId port) const { return node_of(peer(port)); }
    std::uint32_t link_index(PortId port) const { return ends_[port].link; }
    const Link& link(PortId port) const { return topology_.links[link_index(port)]; }
    /// Returns false at the receiving end of a one-way link.
    bool sends(PortId port) const { return !link(port).one_way || link(port).a == node_of(port); }
    /// Returns, for example, "switch 9 port 2 (to host 1)".
    std::string name_of(PortId port) const;

    /// Returns the number of links to the nearest host, which is 1 for a leaf.
    std::uint32_t tier(NodeId node) const { return tiers_[node]; }
    /// Returns the least time in which one device can affect another.
    Time lookahead() const { return lookahead_; }
    /// Returns how many ports the NIC has whose first port is `first`.
    std::uint32_t nic_ports(Endpoint first) const;
    /// Returns that NIC's port rates, as firmware sees them. Its planes make one port.
    std::vector<Rate> nic_rates(Endpoint first) const;
    /// Returns the sum of the rates of a node's ports.
    Rate node_rate(NodeId node) const;
    /// Server n has the ports from first_port_of_server(n) up to that of n + 1.
    PortId first_port_of_server(std::uint32_t server) const;

private:
    struct End {
        NodeId node;
        PortId peer;
        std::uint32_t link;
    };

    Topology topology_;
    std::vector<PortId> first_port_;
    std::vector<End> ends_;
    std::vector<std::uint32_t> tiers_;
    /// Any shorter time is safe too. The cap keeps the windows short enough for fine sampling.
    Time lookahead_ = 10us;
};

}  // namespace pcclab::fabric
