// The bounds on collectives, against Zhou and Sun's table and against trying everything.
#include <gmock/gmock.h>

#include "analysis/tree_packing.hpp"
#include "support/topologies.hpp"

namespace pcclab::test {
namespace {

using namespace fabric;

CapacityGraph graph_of(const LoadedTopology& loaded) {
    return {*loaded.wiring, CapacityGraph::Parts::with_nvlink};
}

std::string unit_graph(std::uint32_t nodes, bool directed,
                       const std::function<bool(std::uint32_t, std::uint32_t)>& joins) {
    std::string edges;
    for (std::uint32_t pair = 0; pair < nodes * nodes; ++pair) {
        if (joins(pair / nodes, pair % nodes)) edges += fmt::format("[{}, {}], ", pair / nodes, pair % nodes);
    }
    return fmt::format("kind = 'graph', hosts = {}, link_rate = '1Gbps', directed = {}, edges = [{}]", nodes,
                       directed, edges);
}

TEST(AllReduceBounds, AreThoseOfThePapersTable) {
    for (const std::uint32_t nodes : {3U, 4U, 8U, 16U}) {
        const double k = nodes;
        const double u = std::log2(k);
        std::vector<std::tuple<std::string, double, double>> rows{
            {unit_graph(nodes, false, std::less{}), k / 2, k - 1},
            {unit_graph(nodes, true, [&](auto a, auto b) { return b == (a + 1) % nodes; }), k / (2 * (k - 1)),
             1},
            {unit_graph(nodes, false, [&](auto a, auto b) { return b == (a + 1) % nodes; }), k / (k - 1), 2},
            {unit_graph(nodes, false, [](auto a, auto b) { return b != 0 && a == (b - 1) / 2; }), 1, 1},
            // A switch does not add, so each GPU sends and takes what it would in a ring.
            {fmt::format("kind = 'star', hosts = {}, link_rate = '1Gbps'", nodes), k / (2 * (k - 1)), 1}};
        if (nodes != 3)
            rows.emplace_back(
                unit_graph(nodes, false, [](auto a, auto b) { return a < b && std::has_single_bit(a ^ b); }),
                u * k / 2 / (k - 1), u);
        for (const auto& [keys, lower, upper] : rows) {
            const CapacityGraph graph = graph_of(topology_from(keys));
            const TreePacking packing = pack_trees(graph);
            EXPECT_NEAR(packing.gbps, lower, 1e-5) << keys;
            EXPECT_TRUE(packing.is_best()) << keys;
            EXPECT_NEAR(allreduce_cut(graph).gbps, upper, 1e-9) << keys;
        }
    }
}

std::vector<std::vector<double>> capacities_of(const Topology& topology) {
    std::vector gbps(topology.nodes(), std::vector<double>(topology.nodes()));
    for (const Link& link : topology.links) {
        gbps[link.a][link.b] += link.rate.gbps();
        if (!link.one_way) gbps[link.b][link.a] += link.rate.gbps();
    }
    return gbps;
}

TEST(CutBounds, AreTheLeastOverEverySetOfNodes) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        const std::uint32_t gpus = 3 + seed % 5;
        const LoadedTopology loaded =
            topology_from(random_graph_keys(seed, gpus, seed % 4, 0.25, seed % 3 == 0));
        const auto gbps = capacities_of(loaded.topology());
        double allreduce = INFINITY, allgather = INFINITY, alltoall = INFINITY;
        for (std::uint32_t set = 0; set < 1U << gbps.size(); ++set) {
            const double inside = std::popcount(set % (1U << gpus));
            if (inside == 0 || inside == gpus) continue;
            double leaving = 0;
            for (std::size_t pair = 0; pair < gbps.size() * gbps.size(); ++pair) {
                const std::size_t a = pair / gbps.size(), b = pair % gbps.size();
                leaving += (set >> a & 1) > (set >> b & 1) ? gbps[a][b] : 0;
            }
            allreduce = std::min(allreduce, leaving);
            allgather = std::min(allgather, leaving * gpus / inside);
            alltoall = std::min(alltoall, leaving * gpus / inside / (gpus - inside));
        }
        const CapacityGraph graph = graph_of(loaded);
        EXPECT_NEAR(allreduce_cut(graph).gbps, allreduce, 1e-7) << seed;
        EXPECT_NEAR(allgather_cut(graph).gbps, allgather, 1e-7) << seed;
        EXPECT_NEAR(alltoall_cut(graph).gbps, alltoall, 1e-7) << seed;
    }
}

/// Solves the whole linear program, with every scheme written out, by the textbook simplex method.
class EveryScheme {
public:
    explicit EveryScheme(const Topology& topology) : gpus_(topology.hosts), gbps_(capacities_of(topology)) {
        for (NodeId root = 0; root < gpus_; ++root) {
            for (const Uses& scheme : sums(trees(root, true), trees(root, false))) columns_.push_back(scheme);
        }
    }

    double best_rate() const {
        const std::size_t rows = gbps_.size() * gbps_.size(), last = columns_.size() + rows;
        std::vector table(rows + 1, std::vector<double>(last + 1));
        for (std::size_t row = 0; row < rows; ++row) {
            for (std::size_t column = 0; column < columns_.size(); ++column)
                table[row][column] = columns_[column][row];
            table[row][columns_.size() + row] = 1;
            // The capacities are perturbed slightly, so that the simplex method cannot cycle.
            table[row][last] =
                gbps_[row / gbps_.size()][row % gbps_.size()] + 1e-10 * static_cast<double>(row * row + 1);
        }
        std::fill_n(table[rows].begin(), columns_.size(), -1);
        for (;;) {
            const std::size_t column =
                std::min_element(table[rows].begin(), table[rows].end() - 1) - table[rows].begin();
            if (table[rows][column] > -1e-9) return table[rows][last];
            const std::vector pivot = *std::ranges::min_element(table, {}, [&](const auto& row) {
                return row[column] > 1e-9 ? row[last] / row[column] : INFINITY;
            });
            for (std::vector<double>& row : table) {
                const double factor = (row[column] - (row == pivot ? 1 : 0)) / pivot[column];
                for (std::size_t i = 0; i <= last && factor != 0; ++i) row[i] -= factor * pivot[i];
            }
        }
    }

private:
    /// How often a scheme uses the link of each ordered pair of nodes.
    using Uses = std::vector<double>;

    static std::vector<Uses> sums(const std::vector<Uses>& these, const std::vector<Uses>& those) {
        std::vector<Uses> all;
        for (const Uses& one : these) {
            for (const Uses& other : those)
                std::ranges::transform(one, other, all.emplace_back(one).begin(), std::plus{});
        }
        return all;
    }

    /// A path is direct, or goes through the one switch.
    std::vector<Uses> paths(NodeId from, NodeId to) const {
        std::vector<Uses> found;
        const std::size_t nodes = gbps_.size();
        if (gbps_[from][to] > 0) found.emplace_back(nodes * nodes)[from * nodes + to] = 1;
        if (nodes > gpus_ && gbps_[from][gpus_] > 0 && gbps_[gpus_][to] > 0) {
            Uses& uses = found.emplace_back(nodes * nodes);
            uses[from * nodes + gpus_] = uses[gpus_ * nodes + to] = 1;
        }
        return found;
    }

    std::vector<Uses> trees(NodeId root, bool inwards) const {
        std::vector<Uses> all;
        for (std::uint32_t code = 0; code < std::pow(gpus_, gpus_); ++code) {
            const auto parent = [&](NodeId node) {
                return code / static_cast<std::uint32_t>(std::pow(gpus_, node)) % gpus_;
            };
            std::vector<Uses> own{Uses(gbps_.size() * gbps_.size())};
            for (NodeId node = 0; node < gpus_; ++node) {
                NodeId top = node;
                for (NodeId step = 0; step < gpus_; ++step) top = parent(top);
                if (top != root || parent(root) != root) own.clear();
                if (node != root)
                    own = sums(own, inwards ? paths(node, parent(node)) : paths(parent(node), node));
            }
            all.insert(all.end(), own.begin(), own.end());
        }
        return all;
    }

    std::uint32_t gpus_;
    std::vector<std::vector<double>> gbps_;
    std::vector<Uses> columns_;
};

TEST(TreePackings, AreTheOptimumOverEveryScheme) {
    for (std::uint64_t seed = 0; seed < 24; ++seed) {
        const std::uint32_t switches = seed % 2;
        const LoadedTopology loaded = topology_from(random_graph_keys(
            seed, seed % 8 == 1 ? 4 : 4 - switches, switches, seed % 8 == 1 ? 0.3 : 0.6, seed % 3 == 0));
        EXPECT_NEAR(pack_trees(graph_of(loaded)).gbps, EveryScheme{loaded.topology()}.best_rate(), 1e-4)
            << seed;
    }
}

TEST(TreePackings, FitTheirLinksEvenWhenCutShort) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        const LoadedTopology loaded = topology_from(random_graph_keys(seed, 12, 0, 0.4, seed % 2 == 0));
        const double best = pack_trees(graph_of(loaded)).gbps;
        int steps = 3;
        for (const TreePacking& packing : {pack_trees(graph_of(loaded), {}, 5),
                                           pack_trees(graph_of(loaded), [&] { return --steps > 0; })}) {
            auto room = capacities_of(loaded.topology());
            for (const PackedTree& tree : packing.trees) {
                for (NodeId node = 0; node < room.size(); ++node) {
                    if (node == tree.root) continue;
                    EXPECT_GT(room[node][tree.reduce_to[node]] -= tree.gbps, -1e-9) << seed;
                    EXPECT_GT(room[tree.broadcast_from[node]][node] -= tree.gbps, -1e-9) << seed;
                }
            }
            EXPECT_GT(packing.gbps, 0);
            EXPECT_LE(packing.gbps, best + 1e-5);
            EXPECT_GE(packing.ceiling_gbps, best - 1e-5);
        }
    }
}

TEST(CutBounds, CountNvlinkAndSharedNics) {
    // A server of 8 has 8 NICs of 400 Gb/s, or with sharing 2.
    for (const auto& [threading, server] : {std::pair{1, 3200.0}, {4, 800.0}}) {
        const CapacityGraph graph = graph_of(topology_from(fmt::format(
            "kind = 'rail-only', hosts = 32, nvlink_rate = '9Tbps', gpus_per_nic = {}", threading)));
        EXPECT_NEAR(allreduce_cut(graph).gbps, server, 1e-6);
        EXPECT_NEAR(allgather_cut(graph).gbps, server * 32 / 24, 1e-6);
        EXPECT_NEAR(alltoall_cut(graph).gbps, server * 32 / 8 / 24, 1e-6);
        EXPECT_NEAR(pack_trees(graph).gbps, server * 4 / 6, 1e-2);
    }
}

}  // namespace
}  // namespace pcclab::test
