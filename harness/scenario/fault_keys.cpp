#include <fmt/core.h>

#include <numeric>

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
class Target {
public:
    Target(Section& keys, const Wiring& wiring)
        : keys_(keys), wiring_(wiring), nodes_(nodes_by_id(wiring.topology())) {}

    /// Nothing if none of the three is given.
    std::optional<std::vector<PortId>> read(bool links, bool switches, bool hosts) {
        if (int{keys_.has("link")} + int{keys_.has("switch")} + int{keys_.has("host")} > 1) {
            keys_.fail("", "has more than one of link, switch and host", "keep one");
        }
        if (const auto ends = links ? keys_.find_numbers("link", node_ids) : std::nullopt) {
            return link_ports(*ends);
        }
        if (const auto ids = switches ? keys_.find_numbers("switch", node_ids) : std::nullopt) {
            return node_ports("switch", *ids, links);
        }
        if (const auto ids = hosts ? keys_.find_numbers("host", node_ids) : std::nullopt) {
            return node_ports("host", *ids, links);
        }
        return std::nullopt;
    }

private:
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
        // One of several parallel links.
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

std::vector<PortId> read_ports(Section& keys, FaultKind kind, const Wiring& wiring) {
    Target target{keys, wiring};
    const auto needed = [&](std::optional<std::vector<PortId>> ports, std::string_view key,
                            std::string_view example) {
        if (!ports) keys.fail_missing(key, example);
        return *ports;
    };
    switch (kind) {
    case FaultKind::link_down:
    case FaultKind::link_loss:
    case FaultKind::link_slow:
        return target.read(true, true, true).value_or(ports_between(0, wiring.ports()));
    case FaultKind::switch_down:
        return needed(target.read(false, true, false), "switch",
                      "the switch's number; they come after the hosts'");
    case FaultKind::ecn_off:
        return target.read(true, true, false).value_or(ports_between(0, wiring.ports()));
    case FaultKind::pause_storm:
        return target.read(false, true, true).value_or(ports_between(0, wiring.endpoints()));
    default:
        return target.read(false, false, true).value_or(ports_between(0, wiring.endpoints()));
    }
}

/// A slow link's `rate` is a share of its own, or a rate.
void read_slowness(Section& keys, Fault& fault) {
    const Value* rate = keys.take("rate");
    if (rate != nullptr && rate->as<std::string>() != nullptr) {
        fault.rate = keys.find<Rate>("rate", {slowest_link, fastest_link});
    } else {
        fault.amount = keys.get("rate", 0.5, {1e-6, 1});
    }
}

fabric::FirmwareSource read_restart(Section& keys, std::span<const PortId> ports, Scenario& scenario) {
    if (!keys.has("source") && !keys.has("params")) {
        keys.take("source");
        keys.take("params");
        return scenario.firmware_source();
    }
    const FirmwareChoice* base = nullptr;
    for (const PortId port : ports) {
        const FirmwareChoice* own = &scenario.firmware_of(scenario.wiring->node_of(port));
        if (base != nullptr && base != own && !keys.has("source")) {
            keys.fail("params", "would go to hosts that run different firmware",
                      "add a source, or write a fault for each group of hosts");
        }
        base = own;
    }
    const std::uint32_t index = read_firmware_choice(keys, scenario, base);
    return [choice = scenario.firmware[index]](HostId, std::span<const Rate> rates) {
        return choice->started(rates);
    };
}

Fault read_fault(Section& keys, Scenario& scenario) {
    if (!keys.has("kind")) keys.fail_missing("kind", R"(a kind, such as "link-down")");
    Fault fault;
    keys.choose("kind", fault.kind,
                {"link-down", "link-loss", "link-slow", "switch-down", "ecn-off", "cnp-loss", "cnp-storm",
                 "probe-loss", "pause-storm", "firmware-restart"});
    keys.update("at", fault.at, any_time);
    fault.until = keys.find("until", any_time).value_or(never);
    if (fault.until <= fault.at) {
        keys.fail("until", "is not after at", "make it later, or remove it for a fault that lasts");
    }
    fault.ports = read_ports(keys, fault.kind, *scenario.wiring);
    switch (fault.kind) {
    case FaultKind::link_loss:
        fault.amount = keys.need<double>("rate", "rate = 0.001, the chance that a packet is lost", {0, 1});
        break;
    case FaultKind::cnp_loss:
    case FaultKind::probe_loss:
        keys.update("rate", fault.amount, {0, 1});
        break;
    case FaultKind::link_slow:
        read_slowness(keys, fault);
        break;
    case FaultKind::cnp_storm:
        keys.update("interval", fault.interval, positive_time);
        break;
    case FaultKind::firmware_restart:
        fault.firmware = read_restart(keys, fault.ports, scenario);
        break;
    default:
        break;
    }
    keys.finish();
    return fault;
}

}  // namespace

void read_faults(Section& top, Scenario& scenario) {
    constexpr std::size_t most_faults = 1000;
    std::vector<Section> sections = top.tables("fault");
    if (sections.size() > most_faults) {
        top.fail("fault", "has too many entries", fmt::format("keep to {}", most_faults));
    }
    for (Section& keys : sections) scenario.faults.push_back(read_fault(keys, scenario));
}

}  // namespace pcclab
