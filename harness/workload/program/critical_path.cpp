#include "workload/program/critical_path.hpp"
#include "state/state.hpp"

#include <algorithm>

namespace pcclab {
namespace {

/// Adds the path up to the step's start. A rank that did not wait for the last one adds a negative time to
/// its collective, which keeps the sum right.
void add_path_before(const PathStep* step, PathTotals& totals) {
    for (; step != nullptr && !step->earlier; step = step->before.step.get()) {
        const Time gap = step->start - step->before.left;
        PathTotals::OnRank& rank = totals.ranks[step->member];
        rank.compute += gap;
        rank.late += std::min(gap, step->waited);
        if (const PathStep* last = step->before.step.get()) {
            PathTotals::InCollective& spent = totals.collectives[last->collective];
            spent = {spent.runs + 1, spent.time + step->before.left - last->start};
        }
    }
    if (step == nullptr) return;
    for (const auto& [id, more] : step->earlier->collectives) {
        PathTotals::InCollective& spent = totals.collectives[id];
        spent = {spent.runs + more.runs, spent.time + more.time};
    }
    for (const auto& [member, more] : step->earlier->ranks) {
        PathTotals::OnRank& rank = totals.ranks[member];
        rank = {rank.compute + more.compute, rank.late + more.late};
    }
}

bool is_closed_throughout(const PathStep* step) {
    while (step != nullptr && step->is_closed) step = step->before.step.get();
    return step == nullptr;
}

}  // namespace

PathTotals PathLink::totals() const {
    PathTotals totals;
    if (step) totals.collectives[step->collective] = {1, left - step->start};
    add_path_before(step.get(), totals);
    return totals;
}

/// The steps go from the oldest on, since a path may be too long to follow by recursion.
// NOLINTNEXTLINE(misc-no-recursion): each step's own link finds nothing new
void PathLink::list_state(State& state) {
    std::vector<std::shared_ptr<PathStep>> unlisted;
    for (auto one = step; !state.knows(one.get()); one = one->before.step) unlisted.push_back(one);
    std::ranges::reverse(unlisted);
    state(unlisted, step, left);
}

void PathStep::arrive(std::uint32_t rank_member, Time time, PathLink from) {
    if (time < start || (time == start && rank_member > member)) return;
    member = rank_member;
    start = time;
    before = std::move(from);
}

/// When a path is summed may depend on the order of the threads, but the sum does not.
void PathStep::close(Time others_waited) {
    constexpr std::uint32_t longest = 1024;
    waited = others_waited;
    is_closed = true;
    depth = before.step ? before.step->depth + 1 : 0;
    if (depth < longest || !is_closed_throughout(this)) return;
    auto totals = std::make_unique<PathTotals>();
    add_path_before(this, *totals);
    earlier = std::move(totals);
    before = {};
    depth = 0;
}

}  // namespace pcclab
