// Searching the unit cube, a batch of points at a time. It knows nothing of what a point stands for.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "support/named.hpp"

namespace pcclab {

using Point = std::vector<double>;
/// A point has a cost for each objective. Costs are finite, and lower is better.
using Costs = std::vector<double>;

struct SearchPlan {
    enum class Method : std::uint8_t { cmaes, nsga2, random };

    /// Returns `batch`, or the usual size for the method, rounded up to a size that the method can take.
    std::size_t batch_size() const;

    /// CMA-ES takes one objective, and NSGA-II two or more.
    Method method = Method::cmaes;
    Point start;
    std::size_t objectives = 1;
    /// The points of each batch. With 0, the method's usual number is taken.
    std::size_t batch = 0;
    std::uint32_t seed = 1;
    /// The coordinates stand for choices, so near points are not alike. NSGA-II then ignores the start and
    /// mutates more.
    bool is_rugged = false;
};

inline constexpr auto search_methods = std::to_array<Named<SearchPlan::Method>>({
    {SearchPlan::Method::cmaes, "cmaes"},
    {SearchPlan::Method::nsga2, "nsga2"},
    {SearchPlan::Method::random, "random"},
});

/// What the caller found out about a batch of points.
struct BatchCosts {
    /// The costs of each point. An empty list ends the search.
    std::vector<Costs> costs;
    /// Some point stood for something that had not been tried. If not, the search has settled, and starts
    /// afresh.
    bool any_new = true;
};

/// Calls `evaluate` until that ends it, or nothing new is found any more. The same plan and costs give the
/// same points.
void search(const SearchPlan& plan, const std::function<BatchCosts(const std::vector<Point>&)>& evaluate);

/// Whether `one` is better in some objective, and no worse in any.
bool dominates(const Costs& one, const Costs& other);
/// Returns the indexes of the costs that no other dominates.
std::vector<std::size_t> pareto_front(const std::vector<Costs>& costs);

}  // namespace pcclab
