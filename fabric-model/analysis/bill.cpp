#include "analysis/bill.hpp"

#include <cassert>
#include <set>
#include <tuple>

namespace pcclab::fabric {
namespace {

constexpr std::uint32_t in_rack_metres = 3, rail_metres = 15, next_tier_metres = 30, far_metres = 50;

double price_of(const PriceTable& table, Rate rate) {
    if (table.empty()) return 0;
    const auto& [fastest, top_price] = *table.rbegin();
    if (rate > fastest) return top_price * rate.gbps() / fastest.gbps();
    return std::ranges::min_element(table.lower_bound(rate), table.end(), {}, &PriceTable::value_type::second)
        ->second;
}

/// A switch is at the top of a server's rack if all the server's NICs link to it. For a server with one NIC,
/// only that NIC's first switch is.
std::set<NodeId> tops_of_rack(const Wiring& wiring, std::uint32_t server) {
    std::map<NodeId, std::set<HostId>> linked;
    std::set<HostId> nics;
    const PortId first = wiring.first_port_of_server(server);
    for (PortId port = first; port < wiring.first_port_of_server(server + 1); ++port) {
        nics.insert(wiring.node_of(port));
        if (wiring.topology().is_switch(wiring.peer_node(port)))
            linked[wiring.peer_node(port)].insert(wiring.node_of(port));
    }
    std::set<NodeId> tops;
    for (const auto& [node, hosts] : linked) {
        if (hosts == nics && (nics.size() > 1 || node == wiring.peer_node(first))) tops.insert(node);
    }
    return tops;
}

}  // namespace

std::uint64_t BillOfMaterials::count(Part part) const {
    std::uint64_t total = 0;
    for (const Item& item : items) total += item.part == part ? item.count : 0;
    return total;
}

double BillOfMaterials::cost_usd() const {
    double total = 0;
    for (const Item& item : items) total += static_cast<double>(item.count) * item.each_usd;
    return total;
}

BillOfMaterials bill_of(const Wiring& wiring, const PriceList& prices) {
    assert(wiring.topology().relaying.empty() && "the topology has no relays");
    using enum BillOfMaterials::Part;
    const Topology& topology = wiring.topology();
    std::map<std::tuple<BillOfMaterials::Part, Rate, std::uint32_t>, std::uint64_t> counts;
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        if (wiring.degree(node) != 0)
            ++counts[{topology.is_switch(node) ? network_switch : nic, wiring.node_rate(node), 0}];
    }
    std::vector<std::set<NodeId>> tops;
    for (std::uint32_t server = 0; server < topology.servers(); ++server)
        tops.push_back(tops_of_rack(wiring, server));
    for (const Link& link : topology.links) {
        const auto [lower, upper] = std::minmax(link.a, link.b);
        const bool from_host = !topology.is_switch(lower);
        if (link.in_rack || (from_host && tops[topology.server_of(lower)].contains(upper))) {
            ++counts[{copper, link.rate, in_rack_metres}];
            continue;
        }
        const bool climbs = wiring.tier(lower) != wiring.tier(upper);
        ++counts[{fibre, link.rate, !climbs ? far_metres : (from_host ? rail_metres : next_tier_metres)}];
        counts[{transceiver, link.rate, 0}] += 2;
    }

    const std::map<BillOfMaterials::Part, const PriceTable*> tables{{network_switch, &prices.switches},
                                                                    {nic, &prices.nics},
                                                                    {copper, &prices.copper},
                                                                    {transceiver, &prices.transceivers}};
    BillOfMaterials bill;
    for (const auto& [kind, count] : counts) {
        const auto [part, rate, metres] = kind;
        bill.items.push_back(
            {part, rate, metres, count,
             part == fibre ? metres * prices.fibre_per_metre : price_of(*tables.at(part), rate)});
    }
    return bill;
}

SwitchRadix radix_of(const Wiring& wiring) {
    SwitchRadix largest;
    for (NodeId node = wiring.topology().hosts; node < wiring.topology().first_relay(); ++node) {
        SwitchRadix own{0, fastest_link, wiring.node_rate(node)};
        for (PortId port = wiring.first_port(node); port < wiring.first_port(node + 1); ++port)
            own.port_rate = std::min(own.port_rate, wiring.link(port).rate);
        own.ports = static_cast<std::uint32_t>(divide_up(own.capacity.bps(), own.port_rate.bps()));
        if (std::tie(own.capacity, own.ports) > std::tie(largest.capacity, largest.ports)) largest = own;
    }
    return largest;
}

}  // namespace pcclab::fabric
