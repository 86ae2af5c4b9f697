#include "analysis/tree_finder.hpp"

#include <cassert>
#include <queue>

#include "analysis/arborescence.hpp"
#include "support/disjoint_sets.hpp"

namespace pcclab::fabric {

double TreeScheme::price(std::span<const double> prices) const {
    double total = 0;
    for (const auto& [resource, times] : uses) total += prices[resource] * times;
    return total;
}

TreeFinder::TreeFinder(const CapacityGraph& graph)
    : graph_(graph), duplex_(graph.is_duplex()), gpu_indexes_(graph.nodes()), labels_(graph.nodes()) {
    for (ArcId arc = 0; arc < graph.arcs().size(); arc += duplex_ ? 2 : 1)
        capacities_.push_back(graph.arcs()[arc].gbps);
    std::map<NodeId, std::size_t> server_of;
    for (std::uint32_t index = 0; index < graph.gpus().size(); ++index) {
        const HostId gpu = graph.gpus()[index];
        gpu_indexes_[gpu] = index;
        NodeId hub = gpu;
        for (const ArcId arc : graph.leaving(gpu))
            hub = graph.level(graph.arcs()[arc].to) == 1 ? graph.arcs()[arc].to : hub;
        const auto [entry, added] = server_of.try_emplace(hub, servers_.size());
        (added ? servers_.emplace_back() : servers_[entry->second]).push_back(index);
    }
}

std::uint32_t TreeFinder::rails() const {
    return static_cast<std::uint32_t>(
        std::ranges::max(servers_, {}, &std::vector<std::uint32_t>::size).size());
}

/// Labels the nodes with their cheapest paths from `starts`, by Dijkstra's algorithm.
void TreeFinder::search_paths(std::span<const NodeId> starts, std::span<const double> prices,
                              SearchOptions how) {
    using Entry = std::pair<double, NodeId>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
    ++search_;
    for (const NodeId start : starts) {
        labels_[start] = {search_, 0, 0, start};
        open.emplace(0, start);
    }
    while (!open.empty() && open.top().second != how.until) {
        const auto [price, node] = open.top();
        open.pop();
        if (price > labels_[node].price) continue;
        for (const ArcId arc : graph_.leaving(node)) {
            const std::uint32_t taken = resource(how.backwards ? arc ^ 1 : arc);
            const NodeId next = graph_.arcs()[arc].to;
            if (capacities_[taken] == 0 || (is_reached(next) && labels_[next].price <= price + prices[taken]))
                continue;
            labels_[next] = {search_, price + prices[taken], arc, labels_[node].start};
            if (!graph_.is_gpu(next) || how.through_gpus || next == how.until)
                open.emplace(labels_[next].price, next);
        }
    }
}

std::uint32_t TreeFinder::take_path(TreeScheme& scheme, NodeId node, bool backwards) const {
    if (labels_[node].start == node) return gpu_indexes_[node];
    do {
        const ArcId arc = labels_[node].via;
        ++scheme.uses[resource(backwards ? arc ^ 1 : arc)];
        node = graph_.tail(arc);
    } while (!graph_.is_gpu(node));
    return gpu_indexes_[node];
}

TreeScheme TreeFinder::around(std::uint32_t root, std::span<const double> prices) {
    const std::span<const HostId> gpus = graph_.gpus();
    TreeScheme scheme{.root = root};
    for (const bool backwards : {false, true}) {
        search_paths(gpus.subspan(root, 1), prices, {backwards, true});
        for (std::uint32_t index = 0; index < gpus.size(); ++index) {
            if (index == root) continue;
            const std::uint32_t parent = take_path(scheme, gpus[index], backwards);
            if (backwards) {
                scheme.reduce.emplace_back(index, parent);
            } else {
                scheme.broadcast.emplace_back(parent, index);
            }
        }
        if (duplex_) break;
    }
    return scheme;
}

std::optional<TreeScheme> TreeFinder::chain(std::uint32_t rail, std::vector<double>& prices,
                                            const ShouldContinue& should_continue) {
    assert(duplex_ && "chains are for a duplex graph");
    const std::span<const HostId> gpus = graph_.gpus();
    std::vector<std::uint32_t> row;
    for (const std::vector<std::uint32_t>& server : servers_) {
        for (std::size_t step = 0; step < server.size(); ++step)
            row.push_back(server[(rail + step) % server.size()]);
        rail = static_cast<std::uint32_t>((rail + server.size() - 1) % server.size());
    }
    TreeScheme scheme;
    for (std::size_t i = 1; i < row.size(); ++i) {
        search_paths(gpus.subspan(row[i - 1], 1), prices, {.until = gpus[row[i]]});
        if (!is_reached(gpus[row[i]]) || (should_continue && !should_continue())) return std::nullopt;
        TreeScheme hop;
        scheme.broadcast.emplace_back(take_path(hop, gpus[row[i]]), row[i]);
        for (const auto& use : hop.uses) {
            ++scheme.uses[use.first];
            prices[use.first] += 1 / (capacities_[use.first] * capacities_[use.first]);
        }
    }
    return scheme;
}

/// This is Mehlhorn's method: every switch belongs to its nearest GPU, and Kruskal's algorithm runs on the
/// edges between those regions.
TreeScheme TreeFinder::spanning_tree(std::span<const double> prices) {
    search_paths(graph_.gpus(), prices, {});
    std::vector<std::pair<double, ArcId>> borders;
    for (ArcId arc = 0; arc < graph_.arcs().size(); arc += 2) {
        const Label& a = labels_[graph_.tail(arc)];
        const Label& b = labels_[graph_.arcs()[arc].to];
        if (a.search == search_ && b.search == search_ && a.start != b.start)
            borders.emplace_back(a.price + prices[arc / 2] + b.price, arc);
    }
    std::ranges::sort(borders);
    TreeScheme scheme;
    DisjointSets joined{graph_.nodes()};
    for (const auto& [price, arc] : borders) {
        const NodeId a = graph_.tail(arc);
        const NodeId b = graph_.arcs()[arc].to;
        if (!joined.unite(labels_[a].start, labels_[b].start)) continue;
        ++scheme.uses[arc / 2];
        scheme.broadcast.emplace_back(take_path(scheme, a), take_path(scheme, b));
    }
    return scheme;
}

std::vector<TreeScheme> TreeFinder::arborescences(std::span<const double> prices,
                                                  const ShouldContinue& should_continue) {
    const std::span<const HostId> gpus = graph_.gpus();
    const auto count = static_cast<std::uint32_t>(gpus.size());
    std::vector<PricedArc> forwards;
    std::vector<PricedArc> backwards;
    std::vector<TreeScheme> paths;
    for (std::uint32_t from = 0; from < count; ++from) {
        search_paths(gpus.subspan(from, 1), prices, {});
        for (std::uint32_t to = 0; to < count; ++to) {
            if (to == from || !is_reached(gpus[to])) continue;
            forwards.push_back({from, to, labels_[gpus[to]].price});
            backwards.push_back({to, from, labels_[gpus[to]].price});
            take_path(paths.emplace_back(), gpus[to]);
        }
    }
    std::vector<TreeScheme> schemes;
    for (std::uint32_t root = 0; root < count; ++root) {
        if (should_continue && !should_continue()) return {};
        TreeScheme& scheme = schemes.emplace_back(TreeScheme{.root = root});
        for (const auto& [arcs, hops] :
             {std::pair{&forwards, &scheme.broadcast}, {&backwards, &scheme.reduce}}) {
            for (const std::size_t index : cheapest_arborescence(count, root, *arcs)) {
                hops->emplace_back(forwards[index].from, forwards[index].to);
                for (const auto& use : paths[index].uses) ++scheme.uses[use.first];
            }
        }
    }
    std::swap(schemes[0], *std::ranges::min_element(
                              schemes, {}, [&](const TreeScheme& one) { return one.price(prices); }));
    return schemes;
}

std::vector<TreeScheme> TreeFinder::cheapest(std::span<const double> prices,
                                             const ShouldContinue& should_continue) {
    if (!duplex_) return arborescences(prices, should_continue);
    return {spanning_tree(prices)};
}

}  // namespace pcclab::fabric
