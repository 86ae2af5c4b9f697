#include "routing/deadlock.hpp"

#include <algorithm>
#include <numeric>

namespace pcclab::fabric {

/// This is a depth-first search. `untried` has the ports that are still to try at each step of the path.
std::vector<PortId> find_cycle(const Wiring& wiring, std::vector<PortId> starts,
                               const std::function<std::vector<PortId>(PortId)>& waits_for) {
    enum class State : std::uint8_t { unseen, on_path, done };
    std::vector<State> states(wiring.ports(), State::unseen);
    std::vector<PortId> path;
    std::vector<std::vector<PortId>> untried{std::move(starts)};
    while (!path.empty() || !untried[0].empty()) {
        if (untried.back().empty()) {
            states[path.back()] = State::done;
            untried.pop_back();
            path.pop_back();
            continue;
        }
        const PortId port = untried.back().back();
        untried.back().pop_back();
        if (states[port] == State::on_path) return {std::ranges::find(path, port), path.end()};
        if (states[port] == State::done) continue;
        states[port] = State::on_path;
        path.push_back(port);
        untried.push_back(waits_for(port));
    }
    return {};
}

void ChannelDependencies::add(PortId from, PortId to) {
    const auto place = std::ranges::lower_bound(next_[from], to);
    if (place == next_[from].end() || *place != to) next_[from].insert(place, to);
}

/// A NIC always takes what reaches it, so the links at the two ends are in no cycle.
void ChannelDependencies::add_path(std::span<const PortId> path) {
    for (std::size_t hop = 1; hop + 2 < path.size(); ++hop) add(path[hop], path[hop + 1]);
}

void ChannelDependencies::add_every_path(EndpointPair ends) {
    if (routes_.distance(ends).value_or(0) < 4) return;
    const Wiring& wiring = routes_.wiring();
    const NodeId leaf = wiring.peer_node(ends.destination);
    for (std::vector open{wiring.peer_node(ends.source)}; !open.empty();) {
        const NodeId node = open.back();
        open.pop_back();
        if (!explored_.emplace(node, leaf).second) continue;
        for (const LocalPort out : routes_.next_hops(node, ends.destination)) {
            const PortId port = wiring.first_port(node) + out;
            const NodeId next = wiring.peer_node(port);
            if (next == leaf) continue;
            for (const LocalPort onward : routes_.next_hops(next, ends.destination))
                add(port, wiring.first_port(next) + onward);
            open.push_back(next);
        }
    }
}

std::vector<PortId> ChannelDependencies::cycle() const {
    std::vector<PortId> all(next_.size());
    std::iota(all.rbegin(), all.rend(), 0);
    return find_cycle(routes_.wiring(), std::move(all), [&](PortId port) { return next_[port]; });
}

}  // namespace pcclab::fabric
