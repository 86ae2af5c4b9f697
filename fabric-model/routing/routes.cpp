// How the routing tables are built. A leaf is any switch with a host port on it. Routes lead to leaves and
// not to hosts, which keeps the tables small, and the leaf knows the last hop.
//
// A breadth-first search from each leaf gives every switch its distance from that leaf. A switch's next hops
// are then its neighbours that are one link nearer. Leaves with the same next hops share one ECMP group.
//
// Shortest paths can deadlock under PFC where the fabric has rings. Up*/down* routing avoids that. It orders
// the switches from a root, and allows only paths that climb that order and then descend it. The search from
// a leaf then finds the switches that can descend to it, and every other switch climbs towards those.
#include "routing/routes.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace pcclab::fabric {
namespace {

/// A host's link to its relay stands for a cable of the same rate. Returns whether that of `port` stands for
/// one on the way to `other`, so that a slow cable does not hold back the traffic of a fast one.
bool stands_for_cable_to(const Routes& routes, Endpoint port, Endpoint other) {
    const Wiring& wiring = routes.wiring();
    const NodeId relay = wiring.peer_node(port);
    const std::span<const LocalPort> cables = routes.next_hops(relay, other);
    return cables.empty() || std::ranges::any_of(cables, [&](LocalPort cable) {
               const Link& link = wiring.link(wiring.first_port(relay) + cable);
               // Traffic comes in by another cable than a one-way one, so that says nothing of the rate.
               return link.one_way || link.rate == wiring.link(port).rate;
           });
}

/// The ports by which a host may send to another, which must have a port.
class SuitedPorts {
public:
    SuitedPorts(const Routes& routes, HostId host, HostId other)
        : first_(routes.wiring().first_port(host)), count_(routes.wiring().degree(host)) {
        if (routes.wiring().topology().cabled(host) == host) return;
        for (Endpoint port = first_; port < first_ + count_; ++port) {
            if (stands_for_cable_to(routes, port, routes.wiring().first_port(other))) some_.push_back(port);
        }
        count_ = static_cast<std::uint32_t>(some_.size());
    }

    std::uint32_t count() const { return count_; }
    /// The turns go round the ports.
    Endpoint at_turn(std::uint32_t turn) const {
        return some_.empty() ? first_ + turn % count_ : some_[turn % count_];
    }

private:
    Endpoint first_;
    std::uint32_t count_;
    /// This is empty for a host with no relay, whose ports all suit.
    std::vector<Endpoint> some_;
};

}  // namespace

/// A switch at the end of a link that is up.
struct Routes::Neighbour {
    NodeId node;
    LocalPort port;
    bool can_be_reached;
    bool can_reach;
};

Routes::Routes(const Wiring& wiring, std::vector<bool> down)
    : wiring_(&wiring),
      down_(std::move(down)),
      hosts_(wiring.topology().hosts),
      switches_(wiring.topology().switches) {
    assert((down_.empty() || down_.size() == wiring.topology().links.size()) &&
           "there is a flag for each link");
    std::vector<std::uint16_t> leaf_of(wiring.topology().nodes());
    for (Endpoint endpoint = 0; endpoint < wiring.endpoints(); ++endpoint) {
        const NodeId node = wiring.peer_node(endpoint);
        if (node >= hosts_ && leaf_of[node] == 0) leaf_of[node] = static_cast<std::uint16_t>(leaves_++);
        attachments_.push_back(
            {node, leaf_of[node], static_cast<LocalPort>(wiring.peer(endpoint) - wiring.first_port(node))});
    }
    hops_.assign(leaves_ * switches_, far);
    if (wiring.topology().up_down) order_switches();
    std::vector<std::vector<Neighbour>> neighbours;
    for (auto node = static_cast<NodeId>(hosts_); node < leaf_of.size(); ++node)
        neighbours.push_back(neighbours_of(node));
    std::vector<Leaf> leaves(leaves_);
    std::map<std::vector<std::tuple<NodeId, bool, bool>>, std::uint32_t> first_twins;
    for (const Attachment& attachment : attachments_) {
        const std::uint32_t leaf = attachment.leaf;
        if (leaf == 0 || leaves[leaf].first_twin != 0) continue;
        std::vector<std::tuple<NodeId, bool, bool>> key;
        for (const Neighbour& next : neighbours[attachment.node - hosts_])
            key.emplace_back(next.node, next.can_be_reached, next.can_reach);
        // The order of up*/down* tells any two leaves apart.
        leaves[leaf] = {attachment.node,
                        order_.empty() ? first_twins.try_emplace(std::move(key), leaf).first->second : leaf};
        if (leaves[leaf].first_twin == leaf) {
            measure_from(leaf, attachment.node, neighbours);
        } else {
            measure_as_twin(leaf, leaves);
        }
    }
    groups_.reserve(leaves_ * switches_);
    for (auto node = static_cast<NodeId>(hosts_); node < leaf_of.size(); ++node)
        fill_groups(node, neighbours[node - hosts_], leaves);
}

std::vector<Routes::Neighbour> Routes::neighbours_of(NodeId node) const {
    std::vector<Neighbour> found;
    const PortId first = wiring_->first_port(node);
    for (PortId port = first; port < wiring_->first_port(node + 1); ++port) {
        if (wiring_->peer_node(port) < hosts_ || !usable(port)) continue;
        found.push_back({wiring_->peer_node(port), static_cast<LocalPort>(port - first), wiring_->sends(port),
                         wiring_->sends(wiring_->peer(port))});
    }
    return found;
}

void Routes::measure_from(std::uint32_t leaf, NodeId node,
                          std::span<const std::vector<Neighbour>> neighbours) {
    std::vector<NodeId> reached{node};
    hops(leaf, node) = 0;
    for (std::size_t i = 0; i < reached.size(); ++i) {
        const NodeId here = reached[i];
        for (const Neighbour& neighbour : neighbours[here - hosts_]) {
            const NodeId next = neighbour.node;
            if (hops(leaf, next) != far || !neighbour.can_reach || (!order_.empty() && !is_above(next, here)))
                continue;
            hops(leaf, next) = hops(leaf, here) + 1;
            reached.push_back(next);
        }
    }
    if (order_.empty()) return;
    for (const NodeId one : reached) descends_[leaf * switches_ + one - hosts_] = true;
    measure_climbs(leaf);
}

void Routes::measure_as_twin(std::uint32_t leaf, std::span<const Leaf> leaves) {
    const auto [node, twin] = leaves[leaf];
    std::copy_n(&hops_[twin * switches_], switches_, &hops_[leaf * switches_]);
    std::swap(hops(leaf, node), hops(leaf, leaves[twin].node));
}

/// Orders the switches from the top, so that each but a root has a neighbour above it, and any two connected
/// ones have a legal path. Taking the highest tier first keeps a Clos's own paths.
void Routes::order_switches() {
    const auto before = [&](NodeId a, NodeId b) {
        return std::pair{wiring_->tier(b), a} < std::pair{wiring_->tier(a), b};
    };
    std::vector<NodeId> roots(switches_);
    std::iota(roots.begin(), roots.end(), hosts_);
    std::ranges::sort(roots, before);
    ranks_.assign(switches_, UINT32_MAX);
    descends_.resize(leaves_ * switches_);
    for (const NodeId root : roots) {
        for (std::set<NodeId, decltype(before)> front{{root}, before}; !front.empty();) {
            const NodeId node = front.extract(front.begin()).value();
            if (ranks_[node - hosts_] != UINT32_MAX) continue;
            ranks_[node - hosts_] = static_cast<std::uint32_t>(order_.size());
            order_.push_back(node);
            for (PortId port = wiring_->first_port(node); port < wiring_->first_port(node + 1); ++port) {
                if (wiring_->peer_node(port) >= hosts_ && usable(port))
                    front.insert(wiring_->peer_node(port));
            }
        }
    }
}

void Routes::measure_climbs(std::uint32_t leaf) {
    for (const NodeId node : order_) {
        if (hops(leaf, node) != far) continue;
        for (PortId port = wiring_->first_port(node); port < wiring_->first_port(node + 1); ++port) {
            const NodeId next = wiring_->peer_node(port);
            if (next < hosts_ || !usable(port) || !is_above(next, node) || hops(leaf, next) == far) continue;
            hops(leaf, node) = std::min<std::uint16_t>(hops(leaf, node), hops(leaf, next) + 1);
        }
    }
}

/// A switch does not know where a packet has been, so it descends whenever it can.
bool Routes::may_step(std::uint32_t leaf, NodeId from, NodeId to) const {
    if (order_.empty()) return true;
    const auto descends = [&](NodeId node) { return descends_[leaf * switches_ + node - hosts_]; };
    return descends(from) ? descends(to) && is_above(from, to) : is_above(to, from);
}

bool Routes::is_valley_free() const {
    enum class TierStep : std::uint8_t { unknown, up, down, other };
    std::vector<TierStep> steps(ports_.size(), TierStep::unknown);
    const auto ports_of = [&](NodeId node, std::size_t leaf) {
        const Group group = groups_[(node - hosts_) * leaves_ + leaf];
        return std::span{ports_}.subspan(group.first, group.count);
    };
    const auto behind = [&](NodeId node, LocalPort port) {
        return wiring_->peer_node(wiring_->first_port(node) + port);
    };
    const auto step_of = [&](NodeId node, std::size_t leaf) {
        const Group group = groups_[(node - hosts_) * leaves_ + leaf];
        if (group.count == 0) return TierStep::down;
        TierStep& step = steps[group.first];
        if (step != TierStep::unknown) return step;
        for (const LocalPort port : ports_of(node, leaf)) {
            const auto rise = wiring_->tier(behind(node, port)) <=> wiring_->tier(node);
            const TierStep own = rise > 0 ? TierStep::up : (rise < 0 ? TierStep::down : TierStep::other);
            step = step == TierStep::unknown || step == own ? own : TierStep::other;
        }
        return step;
    };
    for (auto node = static_cast<NodeId>(hosts_); node < hosts_ + switches_; ++node) {
        for (std::size_t leaf = 1; leaf < leaves_; ++leaf) {
            const TierStep step = step_of(node, leaf);
            if (step == TierStep::other) return false;
            if (step == TierStep::up) continue;
            const auto turns_up = [&](LocalPort port) {
                return step_of(behind(node, port), leaf) != TierStep::down;
            };
            if (std::ranges::any_of(ports_of(node, leaf), turns_up)) return false;
        }
    }
    return true;
}

void Routes::fill_groups(NodeId node, std::span<const Neighbour> neighbours, std::span<const Leaf> leaves) {
    std::map<std::vector<LocalPort>, Group> known{{{}, {}}};
    std::vector<LocalPort> nearer;
    for (std::uint32_t leaf = 0; leaf < leaves_; ++leaf) {
        if (const std::uint32_t twin = leaves[leaf].first_twin;
            twin != leaf && hops(twin, node) > 1 && node != leaves[leaf].node) {
            groups_.push_back(groups_[groups_.size() - (leaf - twin)]);
            continue;
        }
        nearer.resize(neighbours.size());
        std::size_t count = 0;
        const int wanted = hops(leaf, node) - 1;
        for (const Neighbour& next : neighbours) {
            nearer[count] = next.port;
            count += std::size_t{next.can_be_reached && hops(leaf, next.node) == wanted &&
                                 may_step(leaf, node, next.node)};
        }
        nearer.resize(count);
        if (leaf != 0 && std::ranges::equal(
                             nearer, std::span{ports_}.subspan(groups_.back().first, groups_.back().count))) {
            groups_.push_back(groups_.back());
            continue;
        }
        const auto [entry, added] = known.try_emplace(
            nearer,
            Group{static_cast<std::uint32_t>(ports_.size()), static_cast<std::uint32_t>(nearer.size())});
        if (added) ports_.insert(ports_.end(), nearer.begin(), nearer.end());
        groups_.push_back(entry->second);
    }
}

std::optional<std::uint32_t> Routes::distance(EndpointPair ends) const {
    if (!usable(ends.source) || !usable(ends.destination)) return std::nullopt;
    if (wiring_->peer(ends.source) == ends.destination) return 1;
    const NodeId entry = attachments_[ends.source].node;
    if (entry < hosts_) return std::nullopt;
    const std::uint16_t between = hops_[attachments_[ends.destination].leaf * switches_ + entry - hosts_];
    return between == far ? std::nullopt : std::optional{between + 2U};
}

std::vector<EndpointPair> Routes::nearest_ports(HostId from, HostId to) const {
    std::vector<EndpointPair> nearest;
    std::uint32_t least = UINT32_MAX;
    if (wiring_->degree(from) == 0 || wiring_->degree(to) == 0) return nearest;
    const SuitedPorts sources{*this, from, to};
    const SuitedPorts targets{*this, to, from};
    // Only one way of pairing the ports is kept, so that QPs which leave by different ports arrive by
    // different ones.
    for (std::uint32_t shift = 0, kept_shift = 0; shift < targets.count(); ++shift) {
        for (std::uint32_t port = 0; port < std::max(sources.count(), targets.count()); ++port) {
            const EndpointPair ends{sources.at_turn(port), targets.at_turn(port + shift)};
            const auto links = distance(ends);
            if (!links || *links > least || (*links == least && shift != kept_shift)) continue;
            if (*links < least) nearest.clear();
            least = *links;
            kept_shift = shift;
            nearest.push_back(ends);
        }
    }
    return nearest;
}

std::vector<PortId> Routes::trace(EndpointPair ends,
                                  const std::function<std::uint32_t(NodeId, std::uint32_t)>& choose) const {
    if (!distance(ends)) return {};
    std::vector<PortId> path{ends.source};
    while (wiring_->peer(path.back()) != ends.destination) {
        const NodeId node = wiring_->peer_node(path.back());
        const std::span<const LocalPort> ports = next_hops(node, ends.destination);
        const auto count = static_cast<std::uint32_t>(ports.size());
        path.push_back(wiring_->first_port(node) + ports[count == 1 ? 0 : choose(node, count)]);
    }
    return path;
}

}  // namespace pcclab::fabric
