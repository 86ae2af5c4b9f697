#include "routing/static_routes.hpp"

#include <algorithm>
#include <numeric>

namespace pcclab::fabric {
namespace {

/// Moves one demand at a time to its cheapest path. When no such move helps, links that stay shared grow
/// dearer round by round, as in PathFinder's negotiated routing, until one of their users gives way. The best
/// round is kept.
class Balancer {
public:
    Balancer(const Routes& routes, std::span<const Demand> demands, std::uint64_t seed)
        : routes_(routes),
          wiring_(routes.wiring()),
          demands_(demands),
          random_(seed, Stream::routes, 0),
          load_(wiring_.ports()),
          toll_(wiring_.ports()),
          users_(wiring_.ports()),
          best_(wiring_.topology().nodes()),
          paths_(demands.size()),
          codes_(demands.size()) {}

    std::vector<RouteCode> run() {
        std::vector<std::size_t> order(demands_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return demands_[i].size; });
        for (const std::size_t i : order) place(i);

        // Bounds on effort, not on time, so that the routes are the same on every machine.
        constexpr std::uint64_t most_work = 100'000'000;
        constexpr int patience = 500;
        std::vector<RouteCode> best = codes_;
        double least = total_cost();
        for (int idle_rounds = 0; idle_rounds < patience && work_ < most_work; ++idle_rounds) {
            bool any_shared = false;
            for (const std::size_t i : order) {
                if (!shares_a_link(i)) continue;
                any_shared = true;
                lift(i);
                place(i);
            }
            if (!any_shared) break;
            if (const double cost = total_cost(); cost < least * (1 - tolerance)) {
                least = cost;
                best = codes_;
                idle_rounds = 0;
            } else {
                raise_tolls();
            }
        }
        return best;
    }

private:
    static constexpr double tolerance = 1e-9;

    struct Best {
        std::uint64_t search = 0;
        double cost = 0;
        std::uint32_t choice = 0;
    };

    double size_of(std::size_t demand) const { return static_cast<double>(demands_[demand].size.count()); }
    /// What adding `size` to a port does to load squared over rate, less a common factor.
    double cost_of(PortId port, double size) const {
        return (2 * load_[port] + size) * (1 + toll_[port]) / wiring_.link(port).rate.gbps();
    }

    double total_cost() {
        double total = 0;
        for (PortId port = 0; port < load_.size(); ++port) {
            total += load_[port] * load_[port] / wiring_.link(port).rate.gbps();
        }
        work_ += load_.size();
        return total;
    }

    void raise_tolls() {
        constexpr double step = 0.5;
        for (PortId port = 0; port < toll_.size(); ++port) toll_[port] += users_[port] > 1 ? step : 0;
    }

    bool shares_a_link(std::size_t demand) {
        ++work_;
        return std::ranges::any_of(paths_[demand], [&](PortId port) { return users_[port] > 1; });
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as a shortest path is long
    double search_from(NodeId node, Endpoint destination, double size) {
        if (node == wiring_.peer_node(destination)) return 0;
        if (best_[node].search == search_) return best_[node].cost;
        Best best{search_};
        const std::span<const LocalPort> ports = routes_.next_hops(node, destination);
        std::uint32_t ties = 0;
        for (std::uint32_t choice = 0; choice < ports.size(); ++choice) {
            const PortId port = wiring_.first_port(node) + ports[choice];
            const double cost = cost_of(port, size) + search_from(wiring_.peer_node(port), destination, size);
            if (cost < best.cost * (1 - tolerance)) ties = 0;
            if (ties != 0 && cost > best.cost * (1 + tolerance)) continue;
            if (random_.below(++ties) == 0) best = {search_, cost, choice};
        }
        work_ += ports.size();
        return (best_[node] = best).cost;
    }

    void place(std::size_t demand) {
        const EndpointPair ends = demands_[demand].ends;
        if (routes_.distance(ends).value_or(0) <= 2) return;
        ++search_;
        search_from(wiring_.peer_node(ends.source), ends.destination, size_of(demand));

        std::uint64_t code = 0;
        std::uint64_t weight = 1;
        routes_.trace(ends, [&](NodeId node, std::uint32_t count) {
            code += weight * best_[node].choice;
            weight *= count;
            return best_[node].choice;
        });
        // A code too long for its 32 bits names another path, so the load follows what packets will do.
        RouteCode rest = codes_[demand] = static_cast<RouteCode>(code);
        const std::vector<PortId> path =
            routes_.trace(ends, [&](NodeId, std::uint32_t count) { return take_choice(rest, count); });
        paths_[demand].assign(path.begin() + 1, path.end() - 1);
        for (const PortId port : paths_[demand]) {
            load_[port] += size_of(demand);
            ++users_[port];
        }
    }

    void lift(std::size_t demand) {
        for (const PortId port : paths_[demand]) {
            load_[port] = --users_[port] == 0 ? 0 : load_[port] - size_of(demand);
        }
    }

    const Routes& routes_;
    const Wiring& wiring_;
    std::span<const Demand> demands_;
    Random random_;
    std::vector<double> load_;
    std::vector<double> toll_;
    std::vector<std::uint32_t> users_;
    std::vector<Best> best_;
    /// Only the links between switches: the two at the ends leave no choice.
    std::vector<std::vector<PortId>> paths_;
    std::vector<RouteCode> codes_;
    std::uint64_t search_ = 0;
    std::uint64_t work_ = 0;
};

}  // namespace

std::vector<RouteCode> balance_routes(const Routes& routes, std::span<const Demand> demands,
                                      std::uint64_t seed) {
    return Balancer{routes, demands, seed}.run();
}

}  // namespace pcclab::fabric
