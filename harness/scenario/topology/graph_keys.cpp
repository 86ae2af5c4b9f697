#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {
namespace {

using namespace fabric;

Link read_edge(const Value& edge, const LinkParameters& params, const Topology& topology) {
    if (edge.as<Value::Array>() == nullptr || edge.children.size() < 2 || edge.children.size() > 4) {
        throw InputError(edge.origin, "this entry of topology.edges is not an edge",
                         R"(write [0, 1], [0, 1, "100Gbps"] or [0, 1, "100Gbps", "2us"])");
    }
    auto field = edge.children.begin();
    const auto node = [&] {
        return Section::read<std::uint32_t>(*field++, "a node of topology.edges", {0, topology.nodes() - 1});
    };
    Link link{node(), node(), params.link_rate, params.link_delay};
    if (link.a == link.b) {
        throw InputError(edge.origin, fmt::format("an edge joins node {} to itself", link.a),
                         "remove it, or name another node");
    }
    if (topology.is_switch(link.a) && topology.is_switch(link.b)) link.rate = params.uplink_rate;
    if (field != edge.children.end()) {
        link.rate = Section::read(*field++, "a rate of topology.edges", link_rates);
    }
    if (field != edge.children.end()) {
        link.delay = Section::read(*field, "a delay of topology.edges", link_delays);
    }
    return link;
}

/// Two equal edges in opposite directions become one duplex link.
void add_directed(Topology& topology, const std::vector<Link>& edges) {
    std::multimap<std::tuple<NodeId, NodeId, Rate, Time>, std::size_t> unmatched;
    for (Link edge : edges) {
        if (const auto reverse = unmatched.find({edge.b, edge.a, edge.rate, edge.delay});
            reverse != unmatched.end()) {
            topology.links[reverse->second].one_way = false;
            unmatched.erase(reverse);
            continue;
        }
        edge.one_way = true;
        unmatched.emplace(std::tuple{edge.a, edge.b, edge.rate, edge.delay}, topology.links.size());
        topology.links.push_back(edge);
    }
}

}  // namespace

Topology read_graph(Section& keys, LinkParameters params) {
    read_hosts(keys, params);
    read_servers(keys, params);
    read_shared_nics(keys, params);
    read_link_rates(keys, params);
    Topology topology = params.unwired(keys.get("switches", 0U, {0, max_switches}));
    const bool directed = keys.find<bool>("directed").value_or(false);
    const Value* edges = keys.take("edges");
    if (edges == nullptr) keys.fail_missing("edges", "edges = [[0, 2], [1, 2]]");
    if (edges->as<Value::Array>() == nullptr) {
        keys.fail("edges", "is not a list", "write edges = [[0, 2], [1, 2]]");
    }
    check_size(keys, topology.switches, std::ssize(edges->children));
    for (const Value& edge : edges->children) topology.links.push_back(read_edge(edge, params, topology));
    if (directed) add_directed(topology, std::exchange(topology.links, {}));
    keys.resolved().put("edges", *edges);
    return topology;
}

}  // namespace pcclab
