// Whether routes can deadlock under lossless flow control: Dally and Seitz's cycle of channel dependencies.
#pragma once

#include <set>

#include "routing/routes.hpp"

namespace pcclab::fabric {

/// Returns a cycle of ports, reachable from `starts`, in which each waits for the next. Returns none if there
/// is no such cycle.
std::vector<PortId> find_cycle(const Wiring& wiring, std::vector<PortId> starts,
                               const std::function<std::vector<PortId>(PortId)>& waits_for);

/// The graph of which switch ports may wait for which, because packets go from the one to the other.
class ChannelDependencies {
public:
    explicit ChannelDependencies(const Routes& routes) : routes_(routes), next_(routes.wiring().ports()) {}

    /// `path` lists the egress ports, starting with the host's.
    void add_path(std::span<const PortId> path);
    /// Adds the paths of packets that may take any of the equal next hops.
    void add_every_path(EndpointPair ends);

    std::vector<PortId> cycle() const;

private:
    void add(PortId from, PortId to);

    const Routes& routes_;
    /// For each port, the ports that it may wait for, sorted.
    std::vector<std::vector<PortId>> next_;
    /// The pairs of switch and leaf between which every path has been added.
    std::set<std::pair<NodeId, NodeId>> explored_;
};

}  // namespace pcclab::fabric
