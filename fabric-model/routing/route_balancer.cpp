// The balancer minimises the sum, over links, of rate times the eighth power of load over rate. That high
// power makes the fullest links dominate.
//
// It places the largest demands first, each on its cheapest shortest path, and then moves one demand at a
// time. When no such move helps, the hottest of the links that are still shared get a toll that grows round
// by round, as in PathFinder's negotiated routing, until one of their users gives way. The best round is
// kept.
//
// The search leaves a dead end mostly by moves that cost nothing, in which like demands change places. So
// demands of nearly the same size count as equal.
#include "routing/route_balancer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace pcclab::fabric {
namespace {

/// Returns (x + step)^8 - x^8, without losing a small step to rounding.
constexpr double eighth_power_rise(double x, double step) {
    const double y = x + step;
    return step * (x + y) * (x * x + y * y) * (x * x * x * x + y * y * y * y);
}

/// The load that a set of demands puts on each port. `unit` is the bytes that the busiest host sends in that
/// set.
struct PortLoads {
    std::vector<double> loads;
    double unit = 0;
};

/// Returns the demands' indexes, the largest first.
std::vector<std::size_t> by_size(std::span<const Demand> demands) {
    std::vector<std::size_t> order(demands.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return demands[i].size; });
    return order;
}

/// Gives each demand the size of the largest that is within a fifth of it.
std::vector<double> rounded_sizes(std::span<const Demand> demands) {
    constexpr double alike = 0.8;
    std::vector<double> sizes(demands.size());
    double largest = INFINITY;
    for (const std::size_t i : by_size(demands)) {
        const auto size = static_cast<double>(demands[i].size.count());
        if (size < alike * largest) largest = size;
        sizes[i] = largest;
    }
    return sizes;
}

class RouteBalancer {
public:
    RouteBalancer(const Routes& routes, std::span<const Demand> demands, std::uint64_t seed)
        : routes_(routes),
          wiring_(routes.wiring()),
          demands_(demands),
          sizes_(rounded_sizes(demands)),
          random_(seed, RandomStream::routes, 0),
          toll_(wiring_.ports()),
          users_(wiring_.ports()),
          best_(wiring_.topology().nodes()),
          paths_(demands.size()),
          chosen_(demands.size()) {
        for (PortId port = 0; port < wiring_.ports(); ++port)
            weights_.push_back(std::pow(wiring_.link(port).rate.gbps(), -7));
        std::map<std::pair<std::size_t, HostId>, double> sent;
        for (std::size_t demand = 0; demand < demands.size(); ++demand) {
            for (const std::size_t index : load_sets_of(demand)) {
                load_sets_.resize(std::max(load_sets_.size(), index + 1));
                load_sets_[index].loads.resize(wiring_.ports());
                double& own = sent[{index, wiring_.node_of(demands[demand].ends.source)}];
                load_sets_[index].unit = std::max({load_sets_[index].unit, own += size_of(demand), 1.0});
            }
        }
    }

    std::vector<StaticRoute> run() {
        const std::vector<std::size_t> order = by_size(demands_);
        for (const std::size_t i : order) place(i);

        // These bound effort and not time, so that the routes are the same on every machine.
        constexpr std::uint64_t most_work = 100'000'000;
        constexpr int most_idle_rounds = 500;
        std::vector<StaticRoute> best = chosen_;
        double least = total_cost();
        for (int idle_rounds = 0; idle_rounds < most_idle_rounds && work_ < most_work; ++idle_rounds) {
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

    struct CheapestHop {
        std::uint64_t search = 0;
        double cost = 0;
        std::uint32_t choice = 0;
    };

    double size_of(std::size_t demand) const { return sizes_[demand]; }
    /// A demand counts in two sets of loads: that of all traffic, and that of its phase.
    std::array<std::size_t, 2> load_sets_of(std::size_t demand) const {
        constexpr std::uint32_t most_phases = 32;
        return {0, 1 + demands_[demand].phase % most_phases};
    }

    /// Returns how much the total cost rises if the demand is added to the port.
    double cost_of(PortId port, std::size_t demand) const {
        double rise = 0;
        for (const std::size_t index : load_sets_of(demand)) {
            rise +=
                eighth_power_rise(load_sets_[index].loads[port], size_of(demand) / load_sets_[index].unit);
        }
        return rise * (1 + toll_[port]) * weights_[port];
    }

    void change_load(std::size_t demand, int by) {
        for (const PortId port : paths_[demand]) {
            users_[port] += by;
            for (const std::size_t index : load_sets_of(demand)) {
                double& load = load_sets_[index].loads[port];
                load = users_[port] == 0
                           ? 0
                           : std::max(0.0, load + by * size_of(demand) / load_sets_[index].unit);
            }
        }
    }

    double total_cost() {
        double total = 0;
        for (const PortLoads& set : load_sets_) {
            for (PortId port = 0; port < set.loads.size(); ++port)
                total += eighth_power_rise(0, set.loads[port]) * weights_[port];
            work_ += set.loads.size();
        }
        return total;
    }

    /// The more users a link has, the smaller the step, so that one gives way and not all. Old tolls fade.
    void raise_tolls() {
        constexpr double hot = 0.99, fading = 0.9;
        for (double& toll : toll_) toll *= fading;
        for (const PortLoads& set : load_sets_) {
            const auto heat = [&](PortId port) {
                return users_[port] > 1 ? set.loads[port] / wiring_.link(port).rate.gbps() : 0;
            };
            double hottest = 0;
            for (PortId port = 0; port < set.loads.size(); ++port) hottest = std::max(hottest, heat(port));
            for (PortId port = 0; port < set.loads.size(); ++port)
                toll_[port] += heat(port) > hot * hottest ? 1.0 / users_[port] : 0;
        }
    }

    bool shares_a_link(std::size_t demand) {
        ++work_;
        return std::ranges::any_of(paths_[demand], [&](PortId port) { return users_[port] > 1; });
    }

    /// Breaks ties at random, so that each of the cheapest candidates is equally likely to be the last one
    /// chosen. `ties` counts them, and starts at 0.
    bool is_chosen(double cost, double least, std::uint32_t& ties) {
        if (cost < least * (1 - tolerance)) ties = 0;
        return (ties == 0 || cost <= least * (1 + tolerance)) && random_.below(++ties) == 0;
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as a shortest path is long
    double search_from(NodeId node, Endpoint destination, std::size_t demand) {
        if (node == wiring_.peer_node(destination)) return 0;
        if (best_[node].search == search_) return best_[node].cost;
        CheapestHop best{search_};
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
    std::vector<double> sizes_;
    Random random_;
    std::vector<PortLoads> load_sets_;
    std::vector<double> weights_;
    std::vector<double> toll_;
    std::vector<int> users_;
    std::vector<CheapestHop> best_;
    /// Each demand's egress ports, without the link of a host that has only one and so no choice.
    std::vector<std::vector<PortId>> paths_;
    std::vector<StaticRoute> chosen_;
    std::uint64_t search_ = 0;
    std::uint64_t work_ = 0;
};

}  // namespace

std::vector<StaticRoute> balance_routes(const Routes& routes, std::span<const Demand> demands,
                                        std::uint64_t seed) {
    return RouteBalancer{routes, demands, seed}.run();
}

}  // namespace pcclab::fabric
