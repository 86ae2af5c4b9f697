#include "routing/route_balancer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace pcclab::fabric {
namespace {

/// (x + step)^8 - x^8, without losing a small step to rounding.
constexpr double eighth_power_rise(double x, double step) {
    const double y = x + step;
    return step * (x + y) * (x * x + y * y) * (x * x * x * x + y * y * y * y);
}

/// Some demands' load on each port. Its unit is what the busiest host sends of them, over a gigabit a second.
struct LoadTally {
    std::vector<double> loads;
    double unit = 0;
};

/// Moves one demand at a time to its cheapest path. When no such move helps, the hottest of the links that
/// stay shared grow dearer round by round, as in PathFinder's negotiated routing, until one of their users
/// gives way. The best round is kept.
class Balancer {
public:
    Balancer(const Routes& routes, std::span<const Demand> demands, std::uint64_t seed)
        : routes_(routes),
          wiring_(routes.wiring()),
          demands_(demands),
          random_(seed, Stream::routes, 0),
          toll_(wiring_.ports()),
          users_(wiring_.ports()),
          best_(wiring_.topology().nodes()),
          paths_(demands.size()),
          chosen_(demands.size()) {
        for (PortId port = 0; port < wiring_.ports(); ++port)
            weights_.push_back(std::pow(wiring_.link(port).rate.gbps(), -7));
        std::map<std::pair<std::size_t, HostId>, double> sent;
        for (std::size_t demand = 0; demand < demands.size(); ++demand) {
            for (const std::size_t index : tallies_of(demand)) {
                tallies_.resize(std::max(tallies_.size(), index + 1));
                tallies_[index].loads.resize(wiring_.ports());
                double& own = sent[{index, wiring_.node_of(demands[demand].ends.source)}];
                tallies_[index].unit = std::max({tallies_[index].unit, own += size_of(demand), 1.0});
            }
        }
    }

    std::vector<StaticRoute> run() {
        std::vector<std::size_t> order(demands_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return demands_[i].size; });
        for (const std::size_t i : order) place(i);

        // Bounds on effort, not on time, so that the routes are the same on every machine.
        constexpr std::uint64_t most_work = 100'000'000;
        constexpr int patience = 500;
        std::vector<StaticRoute> best = chosen_;
        double least = total_cost();
        for (int idle_rounds = 0; idle_rounds < patience && work_ < most_work; ++idle_rounds) {
            bool any_shared = false;
            for (const std::size_t i : order) {
                if (!shares_a_link(i)) continue;
                any_shared = true;
                change_load(i, -1);
                place(i);
            }
            if (!any_shared) break;
            if (const double cost = total_cost(); cost < least * (1 - tolerance)) {
                least = cost;
                best = chosen_;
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
    /// That of all traffic, and that of its phase.
    std::array<std::size_t, 2> tallies_of(std::size_t demand) const {
        constexpr std::uint32_t most_phases = 32;
        return {0, 1 + demands_[demand].phase % most_phases};
    }

    /// What adding the demand to a port does to the total cost.
    double cost_of(PortId port, std::size_t demand) const {
        double rise = 0;
        for (const std::size_t index : tallies_of(demand)) {
            rise += eighth_power_rise(tallies_[index].loads[port], size_of(demand) / tallies_[index].unit);
        }
        return rise * (1 + toll_[port]) * weights_[port];
    }

    void change_load(std::size_t demand, int by) {
        for (const PortId port : paths_[demand]) {
            users_[port] += by;
            for (const std::size_t index : tallies_of(demand)) {
                double& load = tallies_[index].loads[port];
                load =
                    users_[port] == 0 ? 0 : std::max(0.0, load + by * size_of(demand) / tallies_[index].unit);
            }
        }
    }

    double total_cost() {
        double total = 0;
        for (const LoadTally& tally : tallies_) {
            for (PortId port = 0; port < tally.loads.size(); ++port)
                total += eighth_power_rise(0, tally.loads[port]) * weights_[port];
            work_ += tally.loads.size();
        }
        return total;
    }

    /// The more users a link has, the smaller the step, so that one gives way and not all. Old tolls fade.
    void raise_tolls() {
        constexpr double hot = 0.99, fading = 0.9;
        for (double& toll : toll_) toll *= fading;
        for (const LoadTally& tally : tallies_) {
            const auto heat = [&](PortId port) {
                return users_[port] > 1 ? tally.loads[port] / wiring_.link(port).rate.gbps() : 0;
            };
            double hottest = 0;
            for (PortId port = 0; port < tally.loads.size(); ++port) hottest = std::max(hottest, heat(port));
            for (PortId port = 0; port < tally.loads.size(); ++port)
                toll_[port] += heat(port) > hot * hottest ? 1.0 / users_[port] : 0;
        }
    }

    bool shares_a_link(std::size_t demand) {
        ++work_;
        return std::ranges::any_of(paths_[demand], [&](PortId port) { return users_[port] > 1; });
    }

    /// Each of the cheapest is as likely to be the last that is chosen. `ties` counts them, from 0.
    bool is_chosen(double cost, double least, std::uint32_t& ties) {
        if (cost < least * (1 - tolerance)) ties = 0;
        return (ties == 0 || cost <= least * (1 + tolerance)) && random_.below(++ties) == 0;
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as a shortest path is long
    double search_from(NodeId node, Endpoint destination, std::size_t demand) {
        if (node == wiring_.peer_node(destination)) return 0;
        if (best_[node].search == search_) return best_[node].cost;
        Best best{search_};
        const std::span<const LocalPort> ports = routes_.next_hops(node, destination);
        std::uint32_t ties = 0;
        for (std::uint32_t choice = 0; choice < ports.size(); ++choice) {
            const PortId port = wiring_.first_port(node) + ports[choice];
            const double cost =
                cost_of(port, demand) + search_from(wiring_.peer_node(port), destination, demand);
            if (is_chosen(cost, best.cost, ties)) best = {search_, cost, choice};
        }
        work_ += ports.size();
        return (best_[node] = best).cost;
    }

    bool has_choice(Endpoint port) const { return wiring_.degree(wiring_.node_of(port)) > 1; }

    EndpointPair cheapest_ends(EndpointPair given, std::size_t demand) {
        const HostId from = wiring_.node_of(given.source);
        const HostId to = wiring_.node_of(given.destination);
        EndpointPair cheapest = given;
        double least = INFINITY;
        std::uint32_t ties = 0;
        for (Endpoint last = wiring_.first_port(to); last < wiring_.first_port(to + 1); ++last) {
            ++search_;
            for (Endpoint first = wiring_.first_port(from); first < wiring_.first_port(from + 1); ++first) {
                ++work_;
                if (!routes_.distance({first, last})) continue;
                double cost = cost_of(first, demand);
                if (wiring_.peer(first) != last)
                    cost += search_from(wiring_.peer_node(first), last, demand) +
                            cost_of(wiring_.peer(last), demand);
                if (!is_chosen(cost, least, ties)) continue;
                least = cost;
                cheapest = {first, last};
            }
        }
        return cheapest;
    }

    void place(std::size_t demand) {
        EndpointPair ends = demands_[demand].ends;
        if (has_choice(ends.source) || has_choice(ends.destination)) ends = cheapest_ends(ends, demand);
        chosen_[demand].ends = ends;
        if (routes_.distance(ends).value_or(0) < 2) return;
        ++search_;
        search_from(wiring_.peer_node(ends.source), ends.destination, demand);

        std::uint64_t code = 0;
        std::uint64_t weight = 1;
        routes_.trace(ends, [&](NodeId node, std::uint32_t count) {
            code += weight * best_[node].choice;
            weight *= count;
            return best_[node].choice;
        });
        // A code too long for its 32 bits names another path, so the load follows what packets will do.
        RouteCode rest = chosen_[demand].code = static_cast<RouteCode>(code);
        const std::vector<PortId> path =
            routes_.trace(ends, [&](NodeId, std::uint32_t count) { return take_choice(rest, count); });
        paths_[demand].assign(path.begin() + (has_choice(ends.source) ? 0 : 1),
                              path.end() - (has_choice(ends.destination) ? 0 : 1));
        change_load(demand, 1);
    }

    const Routes& routes_;
    const Wiring& wiring_;
    std::span<const Demand> demands_;
    Random random_;
    std::vector<LoadTally> tallies_;
    std::vector<double> weights_;
    std::vector<double> toll_;
    std::vector<int> users_;
    std::vector<Best> best_;
    /// Without the link of a host that has no other, which leaves no choice.
    std::vector<std::vector<PortId>> paths_;
    std::vector<StaticRoute> chosen_;
    std::uint64_t search_ = 0;
    std::uint64_t work_ = 0;
};

}  // namespace

std::vector<StaticRoute> balance_routes(const Routes& routes, std::span<const Demand> demands,
                                        std::uint64_t seed) {
    return Balancer{routes, demands, seed}.run();
}

}  // namespace pcclab::fabric
