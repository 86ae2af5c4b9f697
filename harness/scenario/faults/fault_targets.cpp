#include "scenario/faults/fault_targets.hpp"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "scenario/host_share.hpp"
#include "scenario/keys.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr Range<std::uint32_t> node_ids{0, 2 * max_hosts + max_switches};

std::vector<PortId> ports_between(PortId first, PortId last) {
    std::vector<PortId> ports(last - first);
    std::iota(ports.begin(), ports.end(), first);
    return ports;
}

/// Reads a fault's `link`, `switch` or `host` into the ports that it strikes.
class TargetReader {
public:
    TargetReader(Section& keys, const Wiring& wiring)
        : keys_(keys), wiring_(wiring), nodes_(nodes_by_id(wiring.topology())) {}

    /// Returns nothing if none of the three is given.
    std::optional<std::vector<PortId>> read(const FaultTargets& targets) {
        if (int{keys_.has("link")} + int{keys_.has("switch")} + int{keys_.has("host")} > 1) {
            keys_.fail("", "has more than one of link, switch and host", "keep one");
        }
        if (const auto ends = targets.takes_link ? keys_.find_numbers("link", node_ids) : std::nullopt) {
            return link_ports(*ends);
        }
        if (const auto ids = targets.takes_switch ? keys_.find_numbers("switch", node_ids) : std::nullopt) {
            return node_ports("switch", *ids, targets.takes_link);
        }
        if (const auto ids = targets.takes_host ? host_ids() : std::nullopt) {
            return node_ports("host", *ids, targets.takes_link);
        }
        return std::nullopt;
    }

private:
    std::optional<std::vector<std::uint32_t>> host_ids() {
        std::optional<std::vector<HostId>> share = find_host_share(keys_, "host", wiring_.topology());
        if (!share) return keys_.find_numbers("host", node_ids);
        for (HostId& host : *share) host = wiring_.topology().id_of(host);
        return share;
    }

    NodeId node(std::string_view key, std::uint32_t id) const {
        const Topology& topology = wiring_.topology();
        const auto found = nodes_.find(id);
        if (found != nodes_.end() && found->second < topology.first_relay() &&
            (key == "link" || (key == "switch") == topology.is_switch(found->second))) {
            return found->second;
        }
        const auto span_of = [&](NodeId first, NodeId last) {
            return first == last ? "none"
                                 : fmt::format("{} to {}", topology.id_of(first), topology.id_of(last - 1));
        };
        keys_.fail(key, fmt::format("names node {}, which is no {}", id, key == "link" ? "node" : key),
                   fmt::format("the hosts are {} and the switches {}", span_of(0, topology.hosts),
                               span_of(topology.hosts, topology.first_relay())));
    }

    /// With `cables`, a host that holds a relay stands for the relay's cables, and not for its NIC's links to
    /// the relay.
    std::vector<PortId> node_ports(std::string_view key, const std::vector<std::uint32_t>& ids,
                                   bool cables) const {
        std::vector<PortId> ports;
        for (const std::uint32_t id : ids) {
            NodeId owner = key == "host" ? wiring_.topology().nic_owner(node(key, id)) : node(key, id);
            if (cables) owner = wiring_.topology().cabled(owner);
            for (PortId port = wiring_.first_port(owner); port < wiring_.first_port(owner + 1); ++port) {
                if (!cables || wiring_.link_index(port) < wiring_.topology().cables()) ports.push_back(port);
            }
        }
        return ports;
    }

    std::vector<PortId> link_ports(const std::vector<std::uint32_t>& ends) {
        if (ends.size() != 2) keys_.fail("link", "does not name two nodes", "write link = [a, b]");
        const NodeId a = wiring_.topology().cabled(node("link", ends[0]));
        const NodeId b = wiring_.topology().cabled(node("link", ends[1]));
        std::vector<PortId> ports = ports_between(wiring_.first_port(a), wiring_.first_port(a + 1));
        std::erase_if(ports, [&](PortId port) { return wiring_.peer_node(port) != b; });
        if (ports.empty()) {
            keys_.fail("link", fmt::format("joins nodes {} and {}, which have no link", ends[0], ends[1]),
                       "name neighbours; the switches are numbered after the hosts");
        }
        // `index` picks one of several parallel links.
        if (const auto which =
                keys_.find<std::uint32_t>("index", {0, static_cast<std::uint32_t>(ports.size() - 1)})) {
            ports = {ports[*which]};
        }
        std::vector<PortId> both_ends = ports;
        for (const PortId port : ports) both_ends.push_back(wiring_.peer(port));
        return both_ends;
    }

    Section& keys_;
    const Wiring& wiring_;
    std::map<std::uint32_t, NodeId> nodes_;
};

}  // namespace

std::vector<PortId> read_fault_ports(Section& keys, const FaultTargets& targets, const Wiring& wiring) {
    using enum FaultTargets::Default;
    std::optional<std::vector<PortId>> ports = TargetReader{keys, wiring}.read(targets);
    if (!ports) {
        if (targets.by_default == needs_switch) {
            keys.fail_missing("switch", "the switch's number; they come after the hosts'");
        }
        return ports_between(0, targets.by_default == every_host ? wiring.endpoints() : wiring.ports());
    }
    if (!targets.strikes_both_ends) return *ports;
    std::set<PortId> both_ends;
    for (const PortId port : *ports) both_ends.insert({port, wiring.peer(port)});
    return {both_ends.begin(), both_ends.end()};
}

}  // namespace pcclab
