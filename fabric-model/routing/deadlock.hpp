// Whether routes can deadlock under lossless flow control: Dally and Seitz's cycle of channel dependencies.
#pragma once

#include <set>

#include "routing/routes.hpp"

namespace pcclab::fabric {

/// Ports of which each waits for the next, and the last for the first, that can be reached from `starts`.
/// Empty if there are none.
std::vector<PortId> find_cycle(const Wiring& wiring, std::vector<PortId> starts,
                               const std::function<std::vector<PortId>(PortId)>& waits_for);

/// Which switch ports may have to wait for which, because packets go from the one to the other.
class ChannelDependencies {
public:
    explicit ChannelDependencies(const Routes& routes) : routes_(routes), next_(routes.wiring().ports()) {}

    /// Its egress ports, from the host's on.
    void add_path(std::span<const PortId> path);
    /// For packets that may take any of the equal next hops.
    void add_every_path(EndpointPair ends);

    std::vector<PortId> cycle() const;

private:
    void add(PortId from, PortId to);

    const Routes& routes_;
    /// Sorted.
    std::vector<std::vector<PortId>> next_;
    /// The switches from which every path to a leaf has been added, with that leaf.
    std::set<std::pair<NodeId, NodeId>> explored_;
};

}  // namespace pcclab::fabric
