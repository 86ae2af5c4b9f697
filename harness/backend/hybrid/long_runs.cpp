#include "backend/hybrid/long_runs.hpp"

#include <numeric>

namespace pcclab {
namespace {

/// A part that is shorter than this many round trips is not worth leaving out, and is no sample.
constexpr int long_part = 200;
/// A sample also takes this share of the least time of the run.
constexpr double least_sample = 0.15;
constexpr std::uint32_t observations_in_a_sample = 9;

bool has_much_left(const ActivityRun& run, double part) {
    const LinkUse& use = *run.activity.use;
    return part * use.least_s / run.share.rate > to_seconds(long_part * use.round_trip);
}

/// Pauses and the deepest queues come where fresh firmware meets most contention. Returns whether the run is
/// such a start, with less of its links than any of its kind before, and notes that it goes as packets then.
bool takes_worst_start(const ActivityRun& run, double share) {
    constexpr double margin = 1.1;
    RepeatKind* const kind = run.activity.learner ? run.activity.learner->kind() : nullptr;
    if (kind == nullptr || !run.is_first || run.booked_part != 0 || share * margin >= kind->least_first_share)
        return false;
    kind->least_first_share = share;
    return true;
}

}  // namespace

bool LongRuns::is_long(const LinkUse& use) {
    return from_seconds(use.least_s) > long_part * use.round_trip;
}

bool LongRuns::can_watch(const Activity& activity) {
    return activity.learner && activity.collective->batches() == 1 && is_long(*activity.use);
}

void LongRuns::watch(ActivityRun& run, Time now) {
    forget(run);
    if (can_watch(run.activity)) schedule({&run}, now);
}

LongRuns::Watched& LongRuns::schedule(Watched watched, Time now) {
    ActivityRun& run = *watched.run;
    const LinkUse& use = *run.activity.use;
    const Time part = std::max(long_part * use.round_trip, from_seconds(least_sample * use.least_s));
    run.next_observation = round_up(now + part / observations_in_a_sample, window_);
    return due_[{run.next_observation, run.serial}] = std::move(watched);
}

void LongRuns::forget(ActivityRun& run) {
    due_.erase({std::exchange(run.next_observation, never), run.serial});
}

double LongRuns::mean_share(std::span<const Observation> observations) {
    return (observations.back().share_s - observations.front().share_s) /
           to_seconds(observations.back().time - observations.front().time);
}

/// Returns the progress of the slowest stream for each second at a share of 1. The stream that seems slowest
/// is partly the unluckiest, so each half of the observations picks one, and the other half measures it.
double LongRuns::slowest_speed(std::span<const Observation> observations) {
    const auto speeds_between = [](const Observation& from, const Observation& to) {
        std::vector<double> speeds;
        for (std::size_t stream = 0; stream < to.progress.size(); ++stream)
            speeds.push_back((to.progress[stream] - from.progress[stream]) / (to.share_s - from.share_s));
        return speeds;
    };
    const std::vector<double> early =
        speeds_between(observations.front(), observations[observations.size() / 2]);
    const std::vector<double> late =
        speeds_between(observations[observations.size() / 2], observations.back());
    const auto slowest_of = [](const std::vector<double>& speeds) {
        return static_cast<std::size_t>(std::ranges::min_element(speeds) - speeds.begin());
    };
    return (late[slowest_of(early)] + early[slowest_of(late)]) / 2;
}

std::optional<LongRuns::Estimate> LongRuns::estimate(const ActivityRun& run,
                                                     std::span<const Observation> observations) {
    // What so much contention does to the firmware's rates shows only when the contention ends.
    constexpr double least_share = 0.3;
    if (observations.size() < observations_in_a_sample) return std::nullopt;
    observations =
        observations.last(std::max<std::size_t>(observations_in_a_sample, observations.size() / 2));
    const Observation& last = observations.back();
    const double share = mean_share(observations);
    const double speed = slowest_speed(observations) * share;
    if (share < least_share || speed * to_seconds(latest_time) < 1) return std::nullopt;
    const double whole_s = 1 / speed / (1 - run.booked_part);
    const double tolerance = run.activity.budget.tolerance(whole_s);
    // Neither the speed nor the firmware's rates may be moving so as to change the rest of the run.
    const Observation& middle = observations[observations.size() / 2];
    const double left_s = (1 - std::ranges::min(last.progress)) / speed;
    const double fall =
        (middle.log_pacing - last.log_pacing) / to_seconds(last.time - middle.time) * left_s / 2;
    const auto speed_between = [](const Observation& from, const Observation& to) {
        return (std::reduce(to.progress.begin(), to.progress.end()) -
                std::reduce(from.progress.begin(), from.progress.end())) /
               (to.share_s - from.share_s);
    };
    const double early = speed_between(observations[0], middle);
    if (tolerance < ErrorBudget::coarse || std::abs(fall) > ErrorBudget::of_rates * tolerance ||
        std::abs(speed_between(middle, last) - early) > tolerance * early)
        return std::nullopt;
    // Connections that run ahead take bandwidth that they will not take once their slots are full.
    const Observation& first = observations.front();
    if (last.lead - first.lead > tolerance * (last.position - first.position)) return std::nullopt;
    return Estimate{from_seconds(whole_s), share};
}

bool LongRuns::has_left_its_samples(Watched& watched, Time now) {
    constexpr double margin = 2;
    const ActivityRun& run = *watched.run;
    std::vector<Observation>& observations = watched.observations;
    observations.push_back({now, run.share.at(now)});
    if (observations.size() == 2 && takes_worst_start(run, mean_share(observations))) return true;
    if (observations.size() < observations_in_a_sample) return false;
    const double share = mean_share(observations);
    observations.erase(observations.begin());
    return !run.draw->shares.covers(share, margin) && has_much_left(run, 1 - run.progress.at(now));
}

std::optional<LongRuns::Due> LongRuns::observe_packets(Watched& watched, Time now) const {
    ActivityRun& run = *watched.run;
    std::vector<Observation>& observations = watched.observations;
    if (run.is_suspended) {
        observations.clear();
        return Due{&run};
    }
    Due due{&run, Streams::of(run, deployment_, servers_)};
    if (!due.streams) return std::nullopt;
    due.progress = due.streams->progress();
    if (!has_much_left(run, (1 - run.booked_part) * (1 - due.progress.of_slowest))) return std::nullopt;
    if (!observations.empty() && observations.back().progress.size() != due.streams->size())
        observations.clear();
    Observation& latest =
        observations.emplace_back(Observation{now, run.share.at(now), due.progress.of_streams});
    for (const Streams::Reading& reading : due.streams->read()) {
        latest.log_pacing += std::log(1 + reading.pacing) / static_cast<double>(due.streams->size());
        latest.position += reading.position;
        latest.lead += reading.lead;
    }
    due.estimate = estimate(run, observations);
    if (run.is_needed && observations.size() == 2) takes_worst_start(run, mean_share(observations));
    return due;
}

std::optional<LongRuns::Due> LongRuns::take_due(Time now) {
    while (next_visit() <= now) {
        Watched last = std::move(due_.extract(due_.begin()).mapped());
        ActivityRun& run = *last.run;
        if (!run.finishes.empty() || run.released != 0) continue;
        Watched& watched = schedule(std::move(last), now);
        if (!run.on_packets) {
            if (has_left_its_samples(watched, now)) return Due{&run};
        } else if (std::optional<Due> due = observe_packets(watched, now)) {
            return due;
        }
    }
    return std::nullopt;
}

}  // namespace pcclab
