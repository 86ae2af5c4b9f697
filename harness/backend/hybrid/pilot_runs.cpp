#include "backend/hybrid/pilot_runs.hpp"

#include "backend/hybrid/long_runs.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_pilots = 4;

/// One wide collective tries as many links and NICs as several narrow ones.
std::size_t pilots_for(const ActivityRun& run) {
    constexpr std::size_t ranks_to_try = 256;
    return std::clamp<std::size_t>(ranks_to_try / run.ranks.size(), 1, most_pilots);
}

/// Until a pilot has shown a speed, it is taken to fill its share of its links.
std::shared_ptr<const RepeatSample> ideal_sample(const ActivityRun& run) {
    const double least_s = run.activity.use->least_s;
    const auto sample = std::make_shared<RepeatSample>(RepeatSample{from_seconds(least_s), least_s, 1});
    sample->finish_together(run.ranks.size());
    return sample;
}

}  // namespace

/// A drawn run keeps every rank until the last has joined, so each rank must need the data of all.
bool PilotRuns::suits(const Activity& activity) {
    constexpr std::array need_all_ranks{Operation::allreduce, Operation::allgather, Operation::reducescatter};
    const RepeatKind* kind = activity.learner ? activity.learner->kind() : nullptr;
    return kind != nullptr && kind->members > 2 * most_pilots && LongRuns::can_watch(activity) &&
           std::ranges::count(need_all_ranks, activity.collective->operation) != 0 &&
           activity.budget.tolerance(activity.use->least_s) >= ErrorBudget::coarse;
}

/// Only a run on warm firmware gives its kind a sample, so such a run is a pilot while there is room.
std::shared_ptr<const RepeatSample> PilotRuns::assign(ActivityRun& run) {
    auto& [pilots, runs_assigned] = kinds_[kind_of(run)];
    const std::size_t wanted = pilots_for(run);
    const auto is_under_way = [](const Pilot& pilot) { return pilot.run != nullptr; };
    if (pilots.size() < wanted || run.on_packets ||
        (run.activity.communicator->is_warm &&
         std::cmp_less(std::ranges::count_if(pilots, is_under_way), wanted))) {
        pilots.push_back({&run, ideal_sample(run)});
        return nullptr;
    }
    Pilot& pilot = pilots[pilots.size() - 1 - runs_assigned++ % wanted];
    if (is_under_way(pilot)) pilot.followers.push_back(&run);
    return pilot.sample;
}

std::vector<ActivityRun*> PilotRuns::report(const ActivityRun& pilot,
                                            std::shared_ptr<const RepeatSample> sample, bool is_last) {
    Pilot& entry = *std::ranges::find(kinds_.at(kind_of(pilot)).pilots, &pilot, &Pilot::run);
    entry.sample = std::move(sample);
    if (!is_last) return entry.followers;
    entry.run = nullptr;
    return std::exchange(entry.followers, {});
}

bool PilotRuns::is_pilot(const ActivityRun& run) const {
    const auto found = kinds_.find(kind_of(run));
    return found != kinds_.end() && std::ranges::count(found->second.pilots, &run, &Pilot::run) != 0;
}

void PilotRuns::stop_following(const ActivityRun& run) {
    if (const auto found = kinds_.find(kind_of(run)); found != kinds_.end()) {
        for (Pilot& pilot : found->second.pilots) std::erase(pilot.followers, &run);
    }
}

}  // namespace pcclab
