#include "backend/hybrid/leaders.hpp"

namespace pcclab {
namespace {

const Transient& transient_of(const Activity& activity) {
    return activity.learner->transient();
}

bool is_ahead(const Activity& leader, const Activity& follower) {
    return leader.learner && leader.leader == nullptr &&
           transient_of(leader).octaves_ahead_of(transient_of(follower)) >= 0;
}

/// Either of the two may have lost its samples since the leader was chosen.
bool follows(const Activity& activity) {
    return activity.leader != nullptr && activity.learner && activity.learner->has_transient() &&
           is_ahead(*activity.leader, activity);
}

/// What a change of the time would cost shrinks with the share of the runs that is left.
bool has_kept_time(const Activity& leader, const Activity& follower, double runs_done) {
    const double share_left = std::max(1.0, follower.budget.runs - runs_done) / follower.budget.runs;
    return transient_of(leader).has_kept_time_since(transient_of(follower),
                                                    follower.learner->own_tolerance() / share_left);
}

/// Returns whether the collective has been drawn for so long that its firmware can no longer catch up.
bool lags(const Activity& activity, double runs_done) {
    constexpr double share_of_runs = 0.02;
    return activity.was_drawn &&
           runs_done - transient_of(activity).age() > share_of_runs * activity.budget.runs;
}

/// Returns the member that is furthest on among those that began as this one did. It may be this one.
const Activity& oldest_like(const Activity& activity, std::span<const Activity* const> family) {
    const Activity* oldest = nullptr;
    for (const Activity* other : family) {
        if (is_ahead(*other, activity) && (oldest == nullptr || !is_ahead(*oldest, *other)) &&
            transient_of(*other).was_like(transient_of(activity)))
            oldest = other;
    }
    return oldest != nullptr ? *oldest : activity;
}

}  // namespace

void Leaders::choose_for(Activity& activity, double runs_done) {
    // One that begins further behind than this has a transient of its own to add to the counters.
    constexpr double most_octaves_behind = 2;
    const Activity* const last = std::exchange(activity.leader, nullptr);
    if (!activity.learner->has_transient()) return;
    if (last != nullptr && is_ahead(*last, activity) &&
        (lags(activity, runs_done) || has_kept_time(*last, activity, runs_done))) {
        activity.leader = last;
        return;
    }
    const Collective& own = *activity.collective;
    std::vector<const Activity*>& family = families_[{firmware_hash(scenario_, own), own.operation, own.size,
                                                      own.group->size(), activity.budget.runs}];
    if (std::ranges::count(family, &activity) == 0) family.push_back(&activity);
    if (last == nullptr && !activity.needs_packets()) return;
    const Activity& oldest = oldest_like(activity, family);
    const double behind = transient_of(oldest).octaves_ahead_of(transient_of(activity));
    if (&oldest == &activity || (!activity.was_drawn && behind > most_octaves_behind)) return;
    // A time that has moved once may be at a passing peak, and may go on moving in each member by chance.
    const bool is_dependable = !oldest.needs_packets() || transient_of(oldest).has_always_kept_time(
                                                              2 * activity.learner->own_tolerance());
    if (lags(activity, runs_done) || (is_dependable && has_kept_time(oldest, activity, runs_done)))
        activity.leader = &oldest;
}

double Leaders::time_factor_of(const Activity& activity) {
    if (!follows(activity)) return 1;
    const double factor = transient_of(*activity.leader).time_factor_since(transient_of(activity));
    return std::abs(factor - 1) > 2 * activity.learner->own_tolerance() ? factor : 1;
}

const Activity& Leaders::source_of_usage(const Activity& activity) {
    return follows(activity) &&
                   !transient_of(*activity.leader).has_kept_counters_since(transient_of(activity))
               ? *activity.leader
               : activity;
}

}  // namespace pcclab
