#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {
namespace {

using namespace fabric;

Link read_edge(const Value& edge, const LinkParameters& link_parameters, const Topology& topology) {
    if (edge.as<Value::Array>() == nullptr || edge.children.size() < 2 || edge.children.size() > 4) {
        throw InputError(edge.origin, "this entry of topology.edges is not an edge",
                         R"(write [0, 1], [0, 1, "100Gbps"] or [0, 1, "100Gbps", "2us"])");
    }
    auto field = edge.children.begin();
    const auto node = [&] {
        return Section::read<std::uint32_t>(*field++, "a node of topology.edges", {0, topology.nodes() - 1});
    };
    Link link{node(), node(), link_parameters.link_rate, link_parameters.link_delay};
    if (link.a == link.b) {
        throw InputError(edge.origin, fmt::format("an edge joins node {} to itself", link.a),
                         "remove it, or name another node");
    }
    if (topology.is_switch(link.a) && topology.is_switch(link.b)) link.rate = link_parameters.uplink_rate;
    if (field != edge.children.end()) {
        link.rate = Section::read(*field++, "a rate of topology.edges", link_rates);
    }
    if (field != edge.children.end()) {
        link.delay = Section::read(*field, "a delay of topology.edges", link_delays);
    }
    return link;
}

/// An edge and its like the other way are one cable.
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

Topology read_graph(Section& keys, LinkParameters link_parameters) {
    read_hosts(keys, link_parameters);
    read_servers(keys, link_parameters);
    read_shared_nics(keys, link_parameters);
    read_link_rates(keys, link_parameters);
    Topology topology = link_parameters.unwired(keys.get("switches", 0U, {0, max_switches}));
    const bool directed = keys.find<bool>("directed").value_or(false);
    const Value* edges = keys.take("edges");
    if (edges == nullptr) keys.fail_missing("edges", "edges = [[0, 2], [1, 2]]");
    if (edges->as<Value::Array>() == nullptr) {
        keys.fail("edges", "is not a list", "write edges = [[0, 2], [1, 2]]");
    }
    check_size(keys, topology.switches, std::ssize(edges->children));
    for (const Value& edge : edges->children)
        topology.links.push_back(read_edge(edge, link_parameters, topology));
    if (directed) add_directed(topology, std::exchange(topology.links, {}));
    keys.resolved().put("edges", *edges);
    return topology;
}

}  // namespace pcclab
