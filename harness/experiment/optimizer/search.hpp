// Searching the unit cube, a batch of points at a time. It knows nothing of what a point stands for.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace pcclab {

using Point = std::vector<double>;
/// One for each objective, finite, and the lower the better.
using Costs = std::vector<double>;

struct SearchPlan {
    enum class Method : std::uint8_t { cmaes, nsga2, random };

    /// The usual size for the method, made up to one that it can take.
    std::size_t batch_size() const;

    /// CMA-ES takes one objective, and NSGA-II two or more.
    Method method = Method::cmaes;
    Point start;
    std::size_t objectives = 1;
    /// 0 chooses.
    std::size_t batch = 0;
    std::uint32_t seed = 1;
    /// For NSGA-II: the coordinates are choices, so near points are not alike and the start is worth nothing.
    bool is_rugged = false;
};

struct Verdicts {
    /// One for each point. None ends the search.
    std::vector<Costs> costs;
    /// Some point stood for something that had not been tried. If not, the search has settled, and starts
    /// afresh.
    bool any_new = true;
};

/// Calls `judge` until that ends it, or nothing new is found any more. The same plan and verdicts give the
/// same points.
void search(const SearchPlan& plan, const std::function<Verdicts(const std::vector<Point>&)>& judge);

/// Better in one objective, and as good in the rest.
bool dominates(const Costs& one, const Costs& other);
/// The indexes of the costs that no other dominates.
std::vector<std::size_t> pareto_front(const std::vector<Costs>& costs);

}  // namespace pcclab
