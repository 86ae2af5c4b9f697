#include "topology/relays.hpp"

#include <cassert>
#include <set>

#include "support/disjoint_sets.hpp"

namespace pcclab::fabric {
namespace {

/// Returns the first host that host 0 cannot reach or, with `backwards`, that cannot reach host 0.
std::optional<HostId> first_unreached(const Topology& topology, bool backwards) {
    std::vector<std::vector<NodeId>> next(topology.nodes());
    const auto join = [&](NodeId a, NodeId b, bool one_way) {
        if (!one_way || !backwards) next[a].push_back(b);
        if (!one_way || backwards) next[b].push_back(a);
    };
    for (const Link& link : topology.links) join(link.a, link.b, link.one_way);
    for (HostId host = 0; host < topology.hosts; ++host) {
        if (host % topology.gpus_per_server != 0) join(host - 1, host, false);
    }
    std::vector<bool> seen(topology.nodes());
    seen[0] = true;
    for (std::vector<NodeId> open{0}; !open.empty();) {
        const NodeId node = open.back();
        open.pop_back();
        for (const NodeId other : next[node]) {
            if (!seen[other]) open.push_back(other);
            seen[other] = true;
        }
    }
    for (HostId host = 0; host < topology.hosts; ++host) {
        if (!seen[host]) return host;
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::pair<HostId, HostId>> find_separated(const Topology& topology) {
    if (const auto host = first_unreached(topology, false)) return std::pair{0U, *host};
    if (const auto host = first_unreached(topology, true)) return std::pair{*host, 0U};
    return std::nullopt;
}

bool needs_relays(const Topology& topology) {
    DisjointSets networks{topology.nodes()};
    for (const Link& link : topology.links) {
        const bool between_switches = topology.is_switch(link.a) && topology.is_switch(link.b);
        if (link.one_way && !between_switches) return true;
        if (between_switches) networks.unite(link.a, link.b);
    }
    // This collects the networks that each server is on. A link between two hosts is a network of its own.
    std::vector<std::set<std::uint32_t>> reach(topology.servers());
    std::uint32_t direct = topology.nodes();
    for (const Link& link : topology.links) {
        const NodeId upper = std::max(link.a, link.b);
        const std::uint32_t network = topology.is_switch(upper) ? networks.find(upper) : direct++;
        for (const NodeId end : {link.a, link.b}) {
            if (!topology.is_switch(end)) reach[topology.server_of(end)].insert(network);
        }
    }
    // Relays are no help to a server that has no link.
    std::erase(reach, std::set<std::uint32_t>{});
    const std::set kinds(reach.begin(), reach.end());
    for (const auto& one : kinds) {
        for (const auto& other : kinds) {
            if (std::ranges::none_of(one, [&](std::uint32_t network) { return other.contains(network); }))
                return true;
        }
    }
    return false;
}

Topology with_relays(Topology topology, Time delay) {
    assert(topology.relaying.empty() && "relays are added only once");
    std::vector<std::vector<Rate>> ports(topology.hosts);
    std::vector<bool> has_one_way(topology.hosts);
    for (const Link& link : topology.links) {
        for (const NodeId end : {link.a, link.b}) {
            if (topology.is_switch(end)) continue;
            ports[end].push_back(link.rate);
            if (link.one_way) has_one_way[end] = true;
        }
    }
    std::uint32_t next_id = topology.file_ids.empty() ? 0 : std::ranges::max(topology.file_ids) + 1;
    for (HostId host = 0; host < topology.hosts; ++host) {
        if (ports[host].size() < 2 && !has_one_way[host]) continue;
        topology.relaying.push_back(host);
        ++topology.switches;
        if (next_id != 0) topology.file_ids.push_back(next_id++);
    }
    for (Link& link : topology.links) {
        link.a = topology.cabled(link.a);
        link.b = topology.cabled(link.b);
    }
    for (const HostId host : topology.relaying) {
        for (const Rate rate : ports[host])
            topology.links.push_back({host, topology.cabled(host), rate, delay});
        topology.inner_links += static_cast<std::uint32_t>(ports[host].size());
    }
    return topology;
}

}  // namespace pcclab::fabric
