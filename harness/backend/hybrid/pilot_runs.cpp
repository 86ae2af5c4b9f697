#include "backend/hybrid/pilot_runs.hpp"

#include "backend/hybrid/long_runs.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_pilots = 4;

/// One wide collective tries as many links and NICs as several narrow ones.
std::size_t pilots_for(const ActivityRun& run) {
    constexpr std::size_t ranks_to_try = 256;
    constexpr std::size_t most_short_pilots = 16;
    return std::clamp<std::size_t>(ranks_to_try / run.ranks.size(), 1,
                                   LongRuns::can_watch(run.activity) ? most_pilots : most_short_pilots);
}

/// A long pilot soon shows its speed, and until then is taken to fill its links. A short one shows it only as
/// it ends, so its followers are slowed to wait for that.
std::shared_ptr<const RepeatSample> first_guess(const ActivityRun& run) {
    constexpr int longest_wait = 4;
    const LinkUse& use = *run.activity.use;
    const Time least = from_seconds(use.least_s);
    const auto sample = std::make_shared<RepeatSample>(RepeatSample{
        LongRuns::can_watch(run.activity) ? least : longest_wait * (least + use.round_trip), use.least_s, 1});
    sample->finish_together(run.ranks.size());
    return sample;
}

}  // namespace

/// A drawn run keeps every rank until the last has joined, so each rank must need the data of all.
bool PilotRuns::suits(const Activity& activity) {
    constexpr std::array need_all_ranks{Operation::allreduce, Operation::allgather, Operation::reducescatter,
                                        Operation::send};
    // A short run can be guessed badly, so it must be one of many, and its kind too large to learn cheaply.
    constexpr std::size_t many = 64;
    const RepeatKind* kind = activity.learner ? activity.learner->kind() : nullptr;
    if (kind == nullptr) return false;
    const bool has_enough_like_it = LongRuns::can_watch(activity)
                                        ? kind->members > 2 * most_pilots
                                        : kind->members > many && activity.budget.runs >= many;
    return has_enough_like_it && std::ranges::count(need_all_ranks, activity.collective->operation) != 0 &&
           activity.budget.tolerance(activity.use->least_s) >= ErrorBudget::coarse;
}

/// Only a run on warm firmware gives its kind a sample, so such a run is a pilot while there is room.
std::shared_ptr<const RepeatSample> PilotRuns::assign(ActivityRun& run, bool must_send) {
    auto& [pilots, runs_assigned] = kinds_[kind_of(run)];
    const std::size_t wanted = pilots_for(run);
    const auto is_under_way = [](const Pilot& pilot) { return pilot.run.has_value(); };
    if (pilots.size() < wanted || must_send ||
        (run.activity.communicator->is_warm &&
         std::cmp_less(std::ranges::count_if(pilots, is_under_way), wanted))) {
        if (pilots.size() >= wanted) {
            const auto oldest = std::ranges::find_if_not(pilots, is_under_way);
            if (oldest != pilots.end()) pilots.erase(oldest);
        }
        pilots.push_back({run.serial, first_guess(run)});
        return nullptr;
    }
    Pilot& pilot = pilots[pilots.size() - 1 - runs_assigned++ % wanted];
    run.follows_pilot = is_under_way(pilot);
    if (run.follows_pilot) pilot.followers.push_back(&run);
    return pilot.sample;
}

std::vector<ActivityRun*> PilotRuns::report(const ActivityRun& pilot,
                                            std::shared_ptr<const RepeatSample> sample, bool is_last) {
    Pilot& entry = *std::ranges::find(kinds_.at(kind_of(pilot)).pilots, pilot.serial, &Pilot::run);
    entry.sample = std::move(sample);
    if (!is_last) return entry.followers;
    entry.run.reset();
    return std::exchange(entry.followers, {});
}

bool PilotRuns::is_pilot(const ActivityRun& run) const {
    const auto found = kinds_.find(kind_of(run));
    return found != kinds_.end() && std::ranges::count(found->second.pilots, run.serial, &Pilot::run) != 0;
}

void PilotRuns::stop_following(const ActivityRun& run) {
    if (!run.follows_pilot) return;
    if (const auto found = kinds_.find(kind_of(run)); found != kinds_.end()) {
        for (Pilot& pilot : found->second.pilots) std::erase(pilot.followers, &run);
    }
}

}  // namespace pcclab
