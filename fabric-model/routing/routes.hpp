// A fabric's routing tables, and the ECMP hash.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "support/random.hpp"
#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// A port by its number on its own switch.
using LocalPort = std::uint16_t;

/// The two ports that a QP is bound to.
struct EndpointPair {
    Endpoint source;
    Endpoint destination;
};

/// Returns the ports on another plane, given those on the first.
constexpr EndpointPair on_plane(EndpointPair ends, std::uint32_t plane) {
    return {ends.source + plane, ends.destination + plane};
}

/// The routing tables: for each switch and leaf, the next hops of all shortest paths, or of the shortest that
/// up*/down* allows. Hosts do not forward, except through a relay.
class Routes {
public:
    /// An ECMP group: a range of `ports_` whose ports lead equally well to some leaves.
    struct Group {
        std::uint32_t first = 0;
        std::uint32_t count = 0;
    };

    /// `down` marks the links to avoid, or is empty. `wiring` must outlive this.
    explicit Routes(const Wiring& wiring, std::vector<bool> down = {});

    const Wiring& wiring() const { return *wiring_; }

    /// Returns the equal next hops, or none if there is no route.
    std::span<const LocalPort> next_hops(NodeId at, Endpoint destination) const {
        const Attachment& attachment = attachments_[destination];
        if (attachment.node == at) return {&attachment.port, 1};
        const Group group = groups_[(at - hosts_) * leaves_ + attachment.leaf];
        return {ports_.data() + group.first, group.count};
    }

    static constexpr LocalPort no_port = UINT16_MAX;

    /// Returns the next hop that `hash` picks, or no_port. It is free of branches, since it runs for every
    /// packet.
    LocalPort next_hop(NodeId at, Endpoint destination, std::uint64_t hash) const {
        const Attachment attachment = attachments_[destination];
        const Group group = groups_[(at - hosts_) * leaves_ + attachment.leaf];
        const unsigned onward = ports_[group.first + pick(hash, group.count)];
        return static_cast<LocalPort>(onward ^
                                      ((onward ^ attachment.port) & -unsigned{attachment.node == at}));
    }

    /// Returns the path's length in links, or nothing if there is no route.
    std::optional<std::uint32_t> distance(EndpointPair ends) const;

    /// Returns the pairs of ports that join two hosts most directly.
    std::vector<EndpointPair> nearest_ports(HostId from, HostId to) const;

    /// Returns the egress ports along a path, or none if there is no route. `choose(switch, count)` picks
    /// among equal next hops.
    std::vector<PortId> trace(EndpointPair ends,
                              const std::function<std::uint32_t(NodeId, std::uint32_t)>& choose) const;

    /// Returns whether every path climbs the tiers and then only descends, as in an intact Clos. If so, no
    /// traffic can deadlock.
    bool is_valley_free() const;

private:
    static constexpr std::uint16_t far = UINT16_MAX;

    struct Attachment {
        NodeId node;
        /// Leaf 0 stands for a port with no switch behind it.
        std::uint16_t leaf;
        LocalPort port;
    };

    bool usable(PortId port) const { return down_.empty() || !down_[wiring_->link_index(port)]; }
    std::uint16_t& hops(std::uint32_t leaf, NodeId node) { return hops_[leaf * switches_ + node - hosts_]; }
    struct Neighbour;
    /// Leaves with the same neighbours, as in one pod, are twins. The routes to them differ only in the last
    /// hop, so the first is searched from for all.
    struct Leaf {
        NodeId node;
        std::uint32_t first_twin;
    };

    std::vector<Neighbour> neighbours_of(NodeId node) const;
    void measure_from(std::uint32_t leaf, NodeId node, std::span<const std::vector<Neighbour>> neighbours);
    void measure_climbs(std::uint32_t leaf);
    void order_switches();
    bool is_above(NodeId upper, NodeId lower) const {
        return ranks_[upper - hosts_] < ranks_[lower - hosts_];
    }
    bool may_step(std::uint32_t leaf, NodeId from, NodeId to) const;
    void measure_as_twin(std::uint32_t leaf, std::span<const Leaf> leaves);
    void fill_groups(NodeId node, std::span<const Neighbour> neighbours, std::span<const Leaf> leaves);

    const Wiring* wiring_;
    std::vector<bool> down_;
    std::size_t hosts_;
    std::size_t switches_;
    std::size_t leaves_ = 1;
    std::vector<Attachment> attachments_;
    std::vector<std::uint16_t> hops_;
    std::vector<Group> groups_;
    /// The first entry is what an empty group yields.
    std::vector<LocalPort> ports_{no_port};
    /// These are empty except under up*/down*. They hold the switches from the top down, each switch's index
    /// in that order, and for each leaf and switch whether some path only descends.
    std::vector<NodeId> order_;
    std::vector<std::uint32_t> ranks_;
    std::vector<bool> descends_;
};

/// Each switch hashes with its own salt, or all those of one tier would make the same choice.
constexpr std::uint64_t ecmp_salt(std::uint64_t seed, NodeId node) {
    return mix(mix(seed), node);
}

constexpr std::uint64_t ecmp_hash(std::uint64_t salt, EndpointPair ends, std::uint64_t label) {
    return mix((salt + (std::uint64_t{ends.source} << 32 | ends.destination) * golden_ratio) ^ label);
}

constexpr std::uint32_t ecmp_choice(std::uint64_t salt, EndpointPair ends, std::uint64_t label,
                                    std::uint32_t count) {
    return pick(ecmp_hash(salt, ends, label), count);
}

}  // namespace pcclab::fabric
