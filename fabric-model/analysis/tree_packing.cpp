// Packing trees is a linear program. It has a column for each scheme (a reduce tree with a broadcast tree)
// and a row for each link's capacity, and it maximises the sum of the schemes' rates.
//
// There are too many schemes to list, so it is solved by column generation. Clp solves the program over the
// schemes known so far, and its dual solution prices the links. TreeFinder then looks for schemes that cost
// less than 1 at those prices, which are added. When there is none, the packing is optimal.
#include "analysis/tree_packing.hpp"

#include <ClpEventHandler.hpp>
#include <ClpSimplex.hpp>
#include <cassert>
#include <numeric>
#include <set>

#include "analysis/tree_finder.hpp"

namespace pcclab::fabric {
namespace {

/// Past this many GPUs there are too many roots to try each.
constexpr std::size_t most_roots = 256;
constexpr double worth_adding = 1e-7;

class SolverInterrupter final : public ClpEventHandler {
public:
    explicit SolverInterrupter(const ShouldContinue& should_continue) : should_continue_(&should_continue) {}

    int event(Event which) override {
        return which == endOfFactorization && *should_continue_ && !(*should_continue_)() ? 0 : -1;
    }
    ClpEventHandler* clone() const override { return new SolverInterrupter(*this); }

private:
    const ShouldContinue* should_continue_;
};

/// Returns each node's parent, and the nodes in the order of their distance from `root`.
std::pair<std::vector<std::uint32_t>, std::vector<std::uint32_t>> root_tree_at(
    const std::vector<TreeScheme::Hop>& hops, std::uint32_t root) {
    std::vector<std::vector<std::uint32_t>> neighbours(hops.size() + 1);
    for (const auto& [a, b] : hops) {
        neighbours[a].push_back(b);
        neighbours[b].push_back(a);
    }
    std::vector<std::uint32_t> parents(neighbours.size(), root);
    std::vector<std::uint32_t> order{root};
    for (std::size_t i = 0; i < order.size(); ++i) {
        for (const std::uint32_t next : neighbours[order[i]]) {
            if (next == parents[order[i]]) continue;
            parents[next] = order[i];
            order.push_back(next);
        }
    }
    return {parents, order};
}

/// Returns the node in the middle of the tree's longest path.
std::uint32_t centre_of(const std::vector<TreeScheme::Hop>& hops) {
    const auto [parents, order] = root_tree_at(hops, root_tree_at(hops, 0).second.back());
    std::vector path{order.back()};
    while (path.back() != order.front()) path.push_back(parents[path.back()]);
    return path[path.size() / 2];
}

class TreePacker {
public:
    TreePacker(const CapacityGraph& graph, ShouldContinue should_continue)
        : finder_(graph),
          should_continue_(std::move(should_continue)),
          gpus_(graph.gpus().size()),
          capacities_(finder_.capacities()),
          unit_(std::ranges::max(capacities_)),
          rows_(static_cast<int>(capacities_.size())) {
        for (CapacityGraph::ArcId arc = 0; arc < graph.arcs().size(); arc += 2) {
            const auto [lower, upper] =
                std::minmax({graph.level(graph.tail(arc)), graph.level(graph.arcs()[arc].to)});
            nic_links_.push_back(lower <= 1 && upper > 1 ? 1 : 0);
        }
        program_.setLogLevel(0);
        program_.resize(rows_, 0);
        for (int row = 0; row < rows_; ++row)
            program_.setRowBounds(row, -COIN_DBL_MAX, capacities_[static_cast<std::size_t>(row)] / unit_);
        const SolverInterrupter interrupter{should_continue_};
        program_.passInEventHandler(&interrupter);
    }

    TreePacking pack(std::size_t most_trees) {
        add_plain_schemes();
        solve();
        const bool can_price = finder_.is_duplex() || gpus_ <= most_roots;
        if (can_price && !finder_.is_duplex()) price(std::vector(capacities_.size(), 1.0));
        while (can_price && !packing_.is_best() && may_continue() && add_cheap_schemes()) solve();
        should_continue_ = {};
        keep_to(most_trees);
        for (const std::size_t column : columns_in_use()) packing_.trees.push_back(tree_of(column));
        return std::move(packing_);
    }

private:
    bool may_continue() const { return !should_continue_ || should_continue_(); }

    /// Starts with shallow trees and NCCL's chains. They are often optimal already, and they run well in
    /// practice.
    void add_plain_schemes() {
        std::vector<double> prices;
        for (const double capacity : capacities_) prices.push_back(capacity == 0 ? 0 : 1 / capacity);
        const std::size_t roots = gpus_ <= most_roots ? gpus_ : 1;
        for (std::uint32_t root = 0; root < roots; ++root) add(finder_.around(root, prices));
        solve();
        if (!finder_.is_duplex()) return;
        price(std::vector(capacities_.size(), 1.0));
        price(nic_links_);
        for (double& one : prices) one *= one / 4;
        for (std::uint32_t rail = 0; rail < 2 * finder_.rails() && !packing_.is_best(); ++rail) {
            if (auto chain = finder_.chain(rail, prices, should_continue_)) add(std::move(*chain));
        }
    }

    /// Returns the cheapest schemes at these prices. Any prices also give a ceiling on the rate: the worth of
    /// all links, divided by the cheapest scheme's price.
    std::vector<TreeScheme> price(std::vector<double> prices) {
        std::vector<TreeScheme> schemes = finder_.cheapest(prices, should_continue_);
        const double least = schemes.empty() ? 0 : schemes[0].price(prices);
        const double worth = std::inner_product(prices.begin(), prices.end(), capacities_.begin(), 0.0);
        if (least > 0 && worth / least < packing_.ceiling_gbps) {
            packing_.ceiling_gbps = worth / least;
            for (double& one : prices) one /= least;
            best_prices_ = std::move(prices);
        }
        return schemes;
    }

    /// The dual prices swing widely, and most are 0. So schemes are also sought part of the way from the best
    /// prices so far (Wentges' smoothing), and each makes its links dearer for the next, so that together
    /// they fill the graph.
    bool add_cheap_schemes() {
        constexpr double smoothing = 0.8, rise = 0.1;
        const std::size_t wanted = 2 * std::min(gpus_, most_roots);
        const std::size_t before = schemes_.size();
        const auto offer = [&](std::vector<TreeScheme> found) {
            for (TreeScheme& scheme : found) {
                if (scheme.price(duals_) < 1 - worth_adding) add(std::move(scheme));
            }
        };
        offer(price(duals_));
        if (schemes_.size() == before) return false;
        std::vector<double> prices = duals_;
        for (std::size_t i = 0; i < best_prices_.size(); ++i)
            prices[i] = std::lerp(prices[i], best_prices_[i], smoothing);
        for (std::size_t tried = 0; tried < wanted && may_continue();) {
            std::vector<TreeScheme> found = price(prices);
            if (found.empty()) break;
            const double rate = rate_alone(found[0]);
            for (const auto& [resource, times] : found[0].uses)
                prices[resource] *= 1 + rise * rate * times / capacities_[resource];
            tried += found.size();
            offer(std::move(found));
        }
        return true;
    }

    double rate_alone(const TreeScheme& scheme) const {
        double rate = INFINITY;
        for (const auto& [resource, times] : scheme.uses)
            rate = std::min(rate, capacities_[resource] / times);
        return rate;
    }

    void add(TreeScheme scheme) {
        if (known_.insert(scheme.uses).second) schemes_.push_back(std::move(scheme));
    }

    void solve() {
        std::vector<CoinBigIndex> starts{0};
        std::vector<int> rows;
        std::vector<double> entries;
        for (const TreeScheme& scheme : std::span{schemes_}.subspan(rates_.size())) {
            for (const auto& [resource, times] : scheme.uses) {
                rows.push_back(static_cast<int>(resource));
                entries.push_back(times);
            }
            starts.push_back(static_cast<CoinBigIndex>(rows.size()));
        }
        const std::vector gains(starts.size() - 1, -1.0);
        if (!gains.empty())
            program_.addColumns(static_cast<int>(gains.size()), nullptr, nullptr, gains.data(), starts.data(),
                                rows.data(), entries.data());
        program_.primal();
        duals_.assign(program_.dualRowSolution(), program_.dualRowSolution() + rows_);
        for (double& dual : duals_) dual = std::max(0.0, -dual);
        take_rates();
    }

    /// Scales the solver's rates so that the fullest link is exactly full, in whatever state the solver was
    /// stopped.
    void take_rates() {
        std::vector<double> rates(program_.primalColumnSolution(),
                                  program_.primalColumnSolution() + schemes_.size());
        for (double& rate : rates) rate = rate > 1e-9 ? rate : 0;
        if (std::ranges::max(rates) == 0) rates[0] = 1;
        std::vector<double> loads(capacities_.size());
        for (std::size_t column = 0; column < rates.size(); ++column) {
            if (rates[column] == 0) continue;
            for (const auto& [resource, times] : schemes_[column].uses)
                loads[resource] += rates[column] * times / capacities_[resource];
        }
        const double fullest = std::ranges::max(loads);
        for (double& rate : rates) rate /= fullest;
        const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
        if (total > packing_.gbps) {
            packing_.gbps = total;
            rates_ = std::move(rates);
        }
        rates_.resize(schemes_.size());
    }

    std::vector<std::size_t> columns_in_use() const {
        std::vector<std::size_t> columns(rates_.size());
        std::iota(columns.begin(), columns.end(), 0);
        std::erase_if(columns, [&](std::size_t column) { return rates_[column] == 0; });
        std::ranges::stable_sort(columns, std::greater{}, [&](std::size_t column) { return rates_[column]; });
        return columns;
    }

    /// Drops the slowest trees a few at a time, and lets the others take their room.
    void keep_to(std::size_t most) {
        for (std::vector<std::size_t> kept = columns_in_use(); kept.size() > most; kept = columns_in_use()) {
            kept.resize(most + (kept.size() - most) / 2);
            for (int column = 0; column < program_.numberColumns(); ++column)
                program_.setColumnUpper(column, 0);
            for (const std::size_t column : kept)
                program_.setColumnUpper(static_cast<int>(column), COIN_DBL_MAX);
            packing_.gbps = 0;
            solve();
        }
    }

    PackedTree tree_of(std::size_t column) const {
        const TreeScheme& scheme = schemes_[column];
        const std::uint32_t root = finder_.is_duplex() ? centre_of(scheme.broadcast) : scheme.root;
        return {rates_[column], root,
                root_tree_at(finder_.is_duplex() ? scheme.broadcast : scheme.reduce, root).first,
                root_tree_at(scheme.broadcast, root).first};
    }

    TreeFinder finder_;
    ShouldContinue should_continue_;
    std::size_t gpus_;
    const std::vector<double>& capacities_;
    /// Capacities are divided by this, since the solver's tolerances suit numbers near 1.
    double unit_;
    int rows_;
    /// This has 1 for each edge that leaves a server, and 0 for the others. As prices, those give the ceiling
    /// of any non-blocking fabric.
    std::vector<double> nic_links_;
    ClpSimplex program_;
    std::vector<TreeScheme> schemes_;
    std::set<std::map<std::uint32_t, double>> known_;
    /// Each scheme's rate in the best solution so far.
    std::vector<double> rates_;
    std::vector<double> duals_;
    std::vector<double> best_prices_;
    TreePacking packing_;
};

}  // namespace

TreePacking pack_trees(const CapacityGraph& graph, const ShouldContinue& should_continue,
                       std::size_t most_trees) {
    assert(graph.gpus().size() >= 2 && "a collective has two GPUs or more");
    return TreePacker{graph, should_continue}.pack(most_trees);
}

}  // namespace pcclab::fabric
