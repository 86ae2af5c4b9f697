#include <fmt/core.h>

#include <algorithm>

#include "formats/topology_file.hpp"
#include "scenario/keys.hpp"
#include "support/text.hpp"
#include "topology/generators.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr Range<Rate> link_rates{slowest_link, fastest_link};
constexpr Range<Time> link_delays{shortest_delay, longest_delay};

enum class Kind : std::uint8_t { star, leaf_spine, fat_tree, graph };

Plant read_plant(Section& keys, Kind kind, const Gpu* gpu) {
    Plant plant;
    if (gpu != nullptr) plant.nvlink.rate = gpu->nvlink;
    plant.hosts = keys.need<std::uint32_t>("hosts", "hosts = 16", {1, max_hosts});
    keys.update("gpus_per_server", plant.gpus_per_server, {1, max_gpus_per_server});
    keys.update("gpus_per_nic", plant.gpus_per_nic, {1, plant.gpus_per_server});
    if (plant.gpus_per_server % plant.gpus_per_nic != 0) {
        keys.fail("gpus_per_nic", "does not divide gpus_per_server", "choose a divisor");
    }
    keys.update("link_rate", plant.link_rate, link_rates);
    plant.uplink_rate = keys.get("uplink_rate", plant.link_rate, link_rates);
    keys.update("link_delay", plant.link_delay, link_delays);
    if (kind != Kind::graph) {
        keys.update("ports_per_nic", plant.ports_per_nic, {1, ports_per_nic});
        keys.update("uplinks", plant.uplinks, {1, 64});
    }
    keys.update("nvlink_rate", plant.nvlink.rate, {slowest_link, 1'000'000_Gbps});
    keys.update("nvlink_delay", plant.nvlink.delay, {Time{}, longest_delay});
    return plant;
}

void check_size(const Section& keys, std::int64_t switches, std::int64_t links) {
    if (switches <= max_switches && links <= max_links) return;
    keys.fail("", fmt::format("would need {} switches and {} links", switches, links),
              fmt::format("stay within {} switches and {} links", max_switches, max_links));
}

Topology read_leaf_spine(Section& keys, const Plant& plant) {
    std::uint32_t per_leaf = std::max(8U, plant.gpus_per_server);
    while (per_leaf * per_leaf < plant.hosts) per_leaf *= 2;
    keys.update("hosts_per_leaf", per_leaf, {1, max_ports_per_switch});
    // By default, as much up as down.
    const double down = plant.link_rate.gbps() * plant.ports_per_nic * per_leaf / plant.gpus_per_nic;
    const double enough =
        std::clamp<double>(std::ceil(down / (plant.uplink_rate.gbps() * plant.uplinks)), 1, max_switches);
    const std::uint32_t spines = keys.get("spines", static_cast<std::uint32_t>(enough), {1, max_switches});
    const std::int64_t leaves = divide_up(plant.hosts, per_leaf);
    check_size(keys, leaves + spines, plant.hosts + leaves * spines * plant.uplinks);
    return leaf_spine(plant, per_leaf, spines);
}

Topology read_fat_tree(Section& keys, const Plant& plant) {
    std::uint32_t least = 4;
    while (least * least * least / 4 < plant.nics()) least += 2;
    const std::uint32_t radix = keys.get("radix", least, {2, 512});
    if (radix % 2 != 0) keys.fail("radix", "is odd", fmt::format("write {}", radix + 1));
    if (radix * radix * radix / 4 < plant.nics()) {
        keys.fail(
            "radix",
            fmt::format("is {}, which holds {} NICs, not {}", radix, radix * radix * radix / 4, plant.nics()),
            fmt::format("write {} or more", least));
    }
    const std::int64_t half = radix / 2;
    const std::int64_t pods = divide_up(plant.nics(), half * half);
    check_size(keys, 2 * pods * half + (pods > 1 ? half * half : 0),
               plant.hosts + 2 * pods * half * half * plant.uplinks);
    return fat_tree(plant, radix);
}

Link read_edge(const Value& edge, const Plant& plant, const Topology& topology) {
    if (edge.as<Value::Array>() == nullptr || edge.children.size() < 2 || edge.children.size() > 4) {
        throw InputError(edge.origin, "this entry of topology.edges is not an edge",
                         R"(write [0, 1], [0, 1, "100Gbps"] or [0, 1, "100Gbps", "2us"])");
    }
    auto field = edge.children.begin();
    const auto node = [&] {
        return Section::read<std::uint32_t>(*field++, "a node of topology.edges", {0, topology.nodes() - 1});
    };
    Link link{node(), node(), plant.link_rate, plant.link_delay};
    if (link.a == link.b) {
        throw InputError(edge.origin, fmt::format("an edge joins node {} to itself", link.a),
                         "remove it, or name another node");
    }
    if (topology.is_switch(link.a) && topology.is_switch(link.b)) link.rate = plant.uplink_rate;
    if (field != edge.children.end()) {
        link.rate = Section::read(*field++, "a rate of topology.edges", link_rates);
    }
    if (field != edge.children.end()) {
        link.delay = Section::read(*field, "a delay of topology.edges", link_delays);
    }
    return link;
}

Topology read_graph(Section& keys, const Plant& plant) {
    Topology topology{plant.hosts,
                      keys.get("switches", 0U, {0, max_switches}),
                      plant.gpus_per_server,
                      plant.gpus_per_nic,
                      {},
                      plant.nvlink};
    if (keys.find<bool>("directed").value_or(false)) keys.refuse_unsupported({"directed"});
    const Value* edges = keys.take("edges");
    if (edges == nullptr) keys.fail_missing("edges", "edges = [[0, 2], [1, 2]]");
    if (edges->as<Value::Array>() == nullptr) {
        keys.fail("edges", "is not a list", "write edges = [[0, 2], [1, 2]]");
    }
    check_size(keys, topology.switches, std::ssize(edges->children));
    for (const Value& edge : edges->children) topology.links.push_back(read_edge(edge, plant, topology));
    keys.resolved().put("edges", *edges);
    return topology;
}

Topology generate(Section& keys, const Gpu* gpu) {
    if (!keys.has("kind")) {
        keys.fail_missing(
            "kind", R"(kind = "star", "leaf-spine", "fat-tree" or "graph", or a topology's file = "PATH")");
    }
    Kind kind{};
    keys.choose("kind", kind, {"star", "leaf-spine", "fat-tree", "graph"});
    const Plant plant = read_plant(keys, kind, gpu);
    switch (kind) {
    case Kind::star:
        return star(plant);
    case Kind::leaf_spine:
        return read_leaf_spine(keys, plant);
    case Kind::fat_tree:
        return read_fat_tree(keys, plant);
    case Kind::graph:
        break;
    }
    return read_graph(keys, plant);
}

Topology load(Section& keys, Scenario& scenario) {
    if (keys.has("kind")) keys.fail("kind", "and topology.file are both given", "keep one");
    const fs::path path = input_file(keys, "file", scenario);
    TopologyFile file = read_topology_file(path);
    if (file.surplus_rows != 0) {
        scenario.notes.push_back(fmt::format("{} has {} past its header's count, which will not be used",
                                             path.string(), counted(file.surplus_rows, "link")));
    }
    return std::move(file.topology);
}

}  // namespace

void read_topology(Section keys, Scenario& scenario) {
    scenario.gpu = read_gpu(keys, nullptr);
    Topology topology = keys.has("file") ? load(keys, scenario) : generate(keys, scenario.gpu);
    keys.finish();
    scenario.wiring = std::make_unique<const Wiring>(std::move(topology));

    const Wiring& wiring = *scenario.wiring;
    std::int64_t leaves = 0;
    for (NodeId node = 0; node < wiring.topology().nodes(); ++node) {
        const std::uint32_t most =
            wiring.topology().is_switch(node) ? max_ports_per_switch : max_ports_per_host;
        if (wiring.degree(node) > most) {
            throw InputError(
                keys.origin(),
                fmt::format("{} has {} links", wiring.topology().name_of(node), wiring.degree(node)),
                fmt::format("give it at most {}", most));
        }
        leaves += std::int64_t{wiring.tier(node) == 1};
    }
    // The routes take ten bytes for each leaf and switch.
    constexpr std::int64_t most_routes = 50'000'000;
    if (leaves * wiring.topology().switches > most_routes) {
        throw InputError(keys.origin(), "the routing tables would be too large",
                         fmt::format("keep leaves times switches under {}", with_commas(most_routes)));
    }
    scenario.routes = std::make_shared<const Routes>(wiring);
}

}  // namespace pcclab
