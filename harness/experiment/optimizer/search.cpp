#include "experiment/optimizer/search.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <pagmo/algorithms/cmaes.hpp>
#include <pagmo/algorithms/nsga2.hpp>
#include <pagmo/population.hpp>
#include <pagmo/problem.hpp>
#include <pagmo/utils/multi_objective.hpp>

#include "support/random.hpp"

namespace pcclab {
namespace {

using Method = SearchPlan::Method;

/// The size of CMA-ES's first steps, as a share of each range.
constexpr double first_spread = 0.25;
/// The search ends after this many batches in a row with nothing new.
constexpr int most_stale_batches = 20;

/// The costs that are known, and the points for which pagmo has asked before their costs were known.
struct CostCache {
    std::map<Point, Costs> known;
    std::vector<Point> wanted;
};

struct CubeProblem {
    pagmo::vector_double fitness(const Point& point) const {
        if (const auto found = cache->known.find(point); found != cache->known.end()) return found->second;
        cache->wanted.push_back(point);
        return Costs(objectives, static_cast<double>(cache->wanted.size()));
    }
    std::pair<Point, Point> get_bounds() const { return {Point(dimensions, 0), Point(dimensions, 1)}; }
    std::size_t get_nobj() const { return objectives; }

    CostCache* cache = nullptr;
    std::size_t dimensions = 1;
    std::size_t objectives = 1;
};

class CubeSearch {
public:
    CubeSearch(const SearchPlan& plan, const std::function<BatchCosts(const std::vector<Point>&)>& evaluate)
        : plan_(plan), evaluate_(evaluate) {}

    void run() {
        for (Point start = plan_.start; !ended_; start = random_point()) {
            if (plan_.method == Method::cmaes) {
                run_cmaes(start);
            } else if (plan_.method == Method::nsga2) {
                run_nsga2(start);
            } else {
                std::vector<Point> points(plan_.batch_size());
                std::ranges::generate(points, [&] { return random_point(); });
                learn(points);
            }
        }
    }

private:
    Point random_point() {
        Point point(plan_.start.size());
        std::ranges::generate(point, [&] { return random_.uniform(); });
        return point;
    }

    unsigned next_seed() { return static_cast<unsigned>(random_.next()); }

    pagmo::population empty_population() {
        return pagmo::population{pagmo::problem{CubeProblem{&cache_, plan_.start.size(), plan_.objectives}},
                                 0, next_seed()};
    }

    /// Has the points evaluated. Returns false if the search has settled or ended.
    bool learn(const std::vector<Point>& points) {
        const BatchCosts batch = evaluate_(points);
        for (std::size_t i = 0; i < batch.costs.size(); ++i) cache_.known[points[i]] = batch.costs[i];
        stale_batches_ = batch.any_new ? 0 : stale_batches_ + 1;
        ended_ = batch.costs.empty() || stale_batches_ == most_stale_batches;
        return batch.any_new && !ended_;
    }

    /// pagmo asks for one cost at a time, but a generation's runs should go side by side. So a copy of the
    /// algorithm goes first, to show which points the generation has, and the algorithm itself finds them
    /// known.
    template <class Algorithm>
    void evolve(const Algorithm& algorithm, pagmo::population population) {
        for (;; population = algorithm.evolve(population)) {
            cache_.wanted.clear();
            Algorithm{algorithm}.evolve(population);
            if (cache_.wanted.empty()) {
                ended_ = ++stale_batches_ == most_stale_batches;
                return;
            }
            if (!learn(std::vector{cache_.wanted})) return;
        }
    }

    void run_cmaes(const Point& start) {
        // CMA-ES takes only its size and its centre from the population.
        pagmo::population population = empty_population();
        for (std::size_t i = 0; i < plan_.batch_size(); ++i)
            population.push_back(start, {static_cast<double>(i)});
        constexpr double automatic = -1;
        evolve(pagmo::cmaes{1, automatic, automatic, automatic, automatic, first_spread, 0, 0, true, true,
                            next_seed()},
               population);
    }

    void run_nsga2(const Point& start) {
        // The first generation spreads from the start towards random points, at evenly growing distances.
        std::vector<Point> points;
        for (std::size_t i = 0; i < plan_.batch_size(); ++i) {
            Point& point = points.emplace_back(random_point());
            const double share = static_cast<double>(i) / static_cast<double>(plan_.batch_size() - 1);
            for (std::size_t d = 0; d < point.size() && !plan_.is_rugged; ++d)
                point[d] = std::lerp(start[d], point[d], std::sqrt(share));
        }
        if (!learn(points)) return;
        pagmo::population population = empty_population();
        for (const Point& point : points) population.push_back(point);
        // There are few generations, so mutations are more frequent and larger than pagmo's defaults.
        constexpr double crossover = 0.95, distribution_index = 10;
        const double mutations = plan_.is_rugged ? 4 : 1;
        evolve(pagmo::nsga2{1, crossover, distribution_index, mutations / static_cast<double>(start.size()),
                            plan_.is_rugged ? 1 : distribution_index, next_seed()},
               population);
    }

    const SearchPlan& plan_;
    const std::function<BatchCosts(const std::vector<Point>&)>& evaluate_;
    Random random_{plan_.seed, RandomStream::jobs, 0};
    CostCache cache_;
    int stale_batches_ = 0;
    bool ended_ = false;
};

}  // namespace

std::size_t SearchPlan::batch_size() const {
    if (method == Method::nsga2) return batch == 0 ? 16 : std::max<std::size_t>(8, (batch + 3) / 4 * 4);
    // The usual size is Hansen's 4 + 3 ln n, made even so that pairs of cores finish together.
    const auto usual =
        2 * static_cast<std::size_t>(std::round(2 + 1.5 * std::log(static_cast<double>(start.size()))));
    return std::max<std::size_t>(6, batch == 0 ? usual : batch);
}

void search(const SearchPlan& plan, const std::function<BatchCosts(const std::vector<Point>&)>& evaluate) {
    assert((plan.method != Method::cmaes || plan.objectives == 1) && "CMA-ES takes one objective");
    assert((plan.method != Method::nsga2 || plan.objectives > 1) && "NSGA-II takes several objectives");
    CubeSearch{plan, evaluate}.run();
}

bool dominates(const Costs& one, const Costs& other) {
    return pagmo::pareto_dominance(one, other);
}

std::vector<std::size_t> pareto_front(const std::vector<Costs>& costs) {
    std::vector<std::size_t> front;
    for (std::size_t i = 0; i < costs.size(); ++i) {
        if (std::ranges::none_of(costs, [&](const Costs& other) { return dominates(other, costs[i]); }))
            front.push_back(i);
    }
    return front;
}

}  // namespace pcclab
