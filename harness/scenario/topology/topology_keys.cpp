#include <fmt/core.h>

#include "formats/fabrics/topology_file.hpp"
#include "scenario/gpu_keys.hpp"
#include "scenario/topology/kinds.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "support/text.hpp"
#include "topology/planes.hpp"
#include "topology/relays.hpp"

namespace pcclab {
namespace {

using namespace fabric;

struct TopologyKind {
    /// The value of `topology.kind`.
    std::string_view name;
    TopologyReader* read;
};

constexpr auto topology_kinds = std::to_array<TopologyKind>({
    {"star", read_star},
    {"leaf-spine", read_leaf_spine},
    {"fat-tree", read_fat_tree},
    {"spectrum-x", read_spectrum_x},
    {"dcn-plus", read_dcn_plus},
    {"hpn", read_hpn},
    {"rail-optimized", read_rail_optimized},
    {"rail-only", read_rail_only},
    {"zcube", read_zcube},
    {"zcube-partial", read_partial_zcube},
    {"bcube", read_bcube},
    {"dragonfly", read_dragonfly},
    {"torus", read_torus},
    {"atop", read_atop},
    {"graph", read_graph},
});

Topology generate(Section& keys, const Gpu* gpu) {
    if (!keys.has("kind")) {
        keys.fail_missing("kind", R"(a topology's file = "PATH", or a kind, one of )" +
                                      join(names_in(topology_kinds), ", "));
    }
    const TopologyKind& kind = keys.choose_row("kind", topology_kinds, "star");
    LinkParameters params;
    if (gpu != nullptr) params.nvlink.rate = gpu->nvlink;
    return kind.read(keys, params);
}

Topology load(Section& keys, Scenario& scenario) {
    if (keys.has("kind")) keys.fail("kind", "and topology.file are both given", "keep one");
    const fs::path path = input_file(keys, "file", scenario);
    TopologyFile file = read_topology_file(path);
    if (file.surplus_rows != 0) {
        scenario.notes.push_back(fmt::format("{} has {} past its header's count, which will not be used",
                                             path.string(), counted(file.surplus_rows, "link")));
    }
    if (const Gpu* named = find_gpu(file.gpu_type, scenario.gpus);
        named != nullptr && scenario.gpu == nullptr) {
        scenario.notes.push_back(
            fmt::format("{} names the GPU {}, whose kernels' times count only with --set topology.gpu={}",
                        path.string(), file.gpu_type, named->name));
    }
    std::ranges::move(file.notes, std::back_inserter(scenario.notes));
    std::ranges::move(file.warnings, std::back_inserter(scenario.warnings));
    return std::move(file.topology);
}

void check_degrees(const Section& keys, const Topology& topology) {
    std::vector<std::uint32_t> degrees(topology.nodes());
    for (const Link& link : topology.links) {
        ++degrees[link.a];
        ++degrees[link.b];
    }
    std::uint32_t endpoints = 0;
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        const std::uint32_t most = topology.is_switch(node) ? max_ports_per_switch : max_ports_per_host;
        if (degrees[node] > most) {
            throw InputError(keys.origin(),
                             fmt::format("{} has {} links", topology.name_of(node), degrees[node]),
                             fmt::format("give it at most {}", most));
        }
        endpoints += topology.is_switch(node) ? 0 : degrees[node];
    }
    if (endpoints > max_endpoints)
        keys.fail("", "gives the hosts too many links", fmt::format("keep to {} in all", max_endpoints));
}

void warn_of_edges_in_servers(const Section& keys, const Topology& topology, Scenario& scenario) {
    const auto inner = std::ranges::find_if(topology.links, [&](const Link& link) {
        return !topology.is_switch(std::max(link.a, link.b)) &&
               topology.server_of(link.a) == topology.server_of(link.b);
    });
    if (inner == topology.links.end()) return;
    scenario.warnings.push_back(
        fmt::format("{}: hosts {} and {} have an edge and share a server, so their own traffic takes NVLink "
                    "and not the edge; set topology.gpus_per_server = 1 to use it",
                    keys.origin("edges").text(), inner->a, inner->b));
}

void check_connected(const Section& keys, const Topology& topology) {
    const auto apart = find_separated(topology);
    if (!apart) return;
    throw InputError(keys.origin(keys.has("file") ? "file" : "edges"),
                     fmt::format("the topology is not connected: nothing leads from {} to {}",
                                 topology.name_of(apart->first), topology.name_of(apart->second)),
                     "add a link between their parts, or remove one of the parts");
}

Topology read_planes(Section& keys, Topology topology) {
    const std::uint32_t planes = keys.find<std::uint32_t>("planes", {1, max_planes}).value_or(1);
    if (planes == 1) return topology;
    std::vector<std::uint32_t> degrees(topology.hosts);
    bool is_plain = topology.file_ids.empty();
    for (const Link& link : topology.links) {
        is_plain &= !link.one_way && topology.is_switch(std::max(link.a, link.b));
        if (const NodeId lower = std::min(link.a, link.b); !topology.is_switch(lower))
            is_plain &= ++degrees[lower] == 1;
    }
    if (!is_plain) {
        keys.fail("planes", "needs a generated topology in which each NIC has one link, to a switch",
                  "choose a kind such as leaf-spine or fat-tree, with one port on a NIC");
    }
    if (topology.switches * planes > max_switches || topology.links.size() * planes > max_links)
        keys.fail("planes", "gives too large a fabric",
                  fmt::format("keep to {} switches and {} links", max_switches, max_links));
    return with_planes(std::move(topology), planes);
}

/// Sets `relay_delay` if that key is given.
Topology read_wiring(Section& keys, Scenario& scenario, std::optional<Time>& relay_delay) {
    scenario.gpu = read_gpu(keys, scenario.gpus, nullptr);
    Topology topology =
        read_planes(keys, keys.has("file") ? load(keys, scenario) : generate(keys, scenario.gpu));
    check_degrees(keys, topology);
    if (keys.has("edges")) warn_of_edges_in_servers(keys, topology, scenario);

    // Relays are on by default if the design needs them, but not for a graph that would stay disconnected.
    const bool one_way = std::ranges::any_of(topology.links, &Link::one_way);
    const bool needed = needs_relays(topology) && !find_separated(topology);
    topology.hosts_relay = keys.find<bool>("relay").value_or(needed);
    relay_delay = keys.find("relay_delay", link_delays);
    keys.choice("paths", topology.up_down, {{false, "shortest"}, {true, "up-down"}});
    keys.finish();
    if (!one_way) return topology;
    // ACKs need a way back.
    check_connected(keys, topology);
    if (topology.up_down)
        keys.fail("paths", "needs links that go both ways", "leave it out, or leave out directed");
    if (needed && !topology.hosts_relay)
        keys.fail("relay", "is false, and a NIC alone cannot use a one-way link", "leave it out");
    return topology;
}

}  // namespace

Topology ready_to_run(Topology topology, std::optional<Time> relay_delay) {
    if (!topology.hosts_relay) return topology;
    Time usual = 250ns;
    for (const Link& link : topology.links) usual = std::min(usual, link.delay);
    return with_relays(std::move(topology), relay_delay.value_or(usual));
}

void check_route_size(const Wiring& wiring, const Origin& origin) {
    std::int64_t leaves = 0;
    for (NodeId node = 0; node < wiring.topology().nodes(); ++node)
        leaves += std::int64_t{wiring.tier(node) == 1};
    // The routes take ten bytes for each leaf and switch.
    constexpr std::int64_t most_routes = 50'000'000;
    if (leaves * wiring.topology().switches <= most_routes) return;
    throw InputError(origin, "the routing tables would be too large",
                     fmt::format("keep leaves times switches under {}; a host that relays is both",
                                 with_commas(most_routes)));
}

LoadedTopology::LoadedTopology(const Value& document) {
    Scenario scenario;
    scenario.gpus = gpus_of(document);
    const Value& table = *document.find("topology");
    Section keys{&table, scenario.resolved, "topology", table.origin};
    std::optional<Time> relay_delay;
    wiring = std::make_unique<const Wiring>(read_wiring(keys, scenario, relay_delay));
    check_connected(keys, topology());
    if (scenario.gpu != nullptr) gpu = scenario.gpu->name;
    notes = std::move(scenario.notes);
    std::ranges::move(scenario.warnings, std::back_inserter(notes));
}

void require_two_gpus(const Topology& topology, const Origin& origin) {
    if (topology.hosts < 2)
        throw InputError(origin, "the topology has only one GPU, so it carries no traffic",
                         "give it two or more");
}

void read_topology(Section keys, Scenario& scenario) {
    std::optional<Time> relay_delay;
    Topology topology = read_wiring(keys, scenario, relay_delay);
    scenario.wiring = std::make_unique<const Wiring>(ready_to_run(std::move(topology), relay_delay));
    check_route_size(*scenario.wiring, keys.origin());
    scenario.routes = scenario.lasting_routes = std::make_shared<const Routes>(*scenario.wiring);
}

}  // namespace pcclab
