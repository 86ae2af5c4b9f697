#include "backend/hybrid/long_runs.hpp"

#include <numeric>

namespace pcclab {
namespace {

/// A part that is shorter than this many round trips is not worth leaving out, and is no sample.
constexpr int long_part = 200;
/// A sample also takes this share of the least time of the run.
constexpr double least_sample = 0.15;
constexpr std::uint32_t looks_in_a_sample = 9;

bool has_much_left(const ActivityRun& run, double part) {
    const LinkUse& use = *run.activity.use;
    return part * use.least_s / run.share.value > to_seconds(long_part * use.round_trip);
}

}  // namespace

bool LongRuns::is_long(const LinkUse& use) {
    return from_seconds(use.least_s) > long_part * use.round_trip;
}

void LongRuns::watch(ActivityRun& run, Time now) {
    forget(run);
    const Activity& activity = run.activity;
    if (activity.learner && activity.collective->batches() == 1 && is_long(*activity.use))
        schedule({&run}, now);
}

LongRuns::Watched& LongRuns::schedule(Watched watched, Time now) {
    ActivityRun& run = *watched.run;
    const LinkUse& use = *run.activity.use;
    const Time part = std::max(long_part * use.round_trip, from_seconds(least_sample * use.least_s));
    run.next_look = round_up(now + part / looks_in_a_sample, window_);
    return due_[{run.next_look, run.serial}] = std::move(watched);
}

void LongRuns::forget(ActivityRun& run) {
    due_.erase({std::exchange(run.next_look, never), run.serial});
}

/// Returns the progress of the slowest stream for each second at a share of 1. The stream that seems slowest
/// is partly the unluckiest, so each half of the looks picks one, and the other half measures it.
double LongRuns::slowest_speed(std::span<const Look> looks) {
    const auto speeds_between = [](const Look& from, const Look& to) {
        std::vector<double> speeds;
        for (std::size_t stream = 0; stream < to.progress.size(); ++stream)
            speeds.push_back((to.progress[stream] - from.progress[stream]) / (to.share_s - from.share_s));
        return speeds;
    };
    const std::vector<double> early = speeds_between(looks.front(), looks[looks.size() / 2]);
    const std::vector<double> late = speeds_between(looks[looks.size() / 2], looks.back());
    const auto slowest_of = [](const std::vector<double>& speeds) {
        return static_cast<std::size_t>(std::ranges::min_element(speeds) - speeds.begin());
    };
    return (late[slowest_of(early)] + early[slowest_of(late)]) / 2;
}

std::optional<LongRuns::Estimate> LongRuns::estimate(const ActivityRun& run, std::span<const Look> looks) {
    // What so much contention does to the firmware's rates shows only when the contention ends.
    constexpr double least_share = 0.3;
    if (looks.size() < looks_in_a_sample) return std::nullopt;
    looks = looks.last(std::max<std::size_t>(looks_in_a_sample, looks.size() / 2));
    const Look& last = looks.back();
    const double share = (last.share_s - looks[0].share_s) / to_seconds(last.time - looks[0].time);
    const double speed = slowest_speed(looks) * share;
    if (share < least_share || speed * to_seconds(latest_time) < 1) return std::nullopt;
    const double whole_s = 1 / speed / (1 - run.booked_part);
    const double tolerance = run.activity.stake.tolerance(whole_s);
    // Neither the speed nor the firmware's rates may be moving so as to change the rest of the run.
    const Look& middle = looks[looks.size() / 2];
    const double left_s = (1 - std::ranges::min(last.progress)) / speed;
    const double fall =
        (middle.log_pacing - last.log_pacing) / to_seconds(last.time - middle.time) * left_s / 2;
    const auto speed_between = [](const Look& from, const Look& to) {
        return (std::reduce(to.progress.begin(), to.progress.end()) -
                std::reduce(from.progress.begin(), from.progress.end())) /
               (to.share_s - from.share_s);
    };
    const double early = speed_between(looks[0], middle);
    if (tolerance < Stake::loose || std::abs(fall) > Stake::of_rates * tolerance ||
        std::abs(speed_between(middle, last) - early) > tolerance * early)
        return std::nullopt;
    return Estimate{from_seconds(whole_s), share};
}

bool LongRuns::has_left_its_samples(Watched& watched, Time now) {
    constexpr double margin = 2;
    const ActivityRun& run = *watched.run;
    std::vector<Look>& looks = watched.looks;
    looks.push_back({now, run.share.at(now)});
    if (looks.size() < looks_in_a_sample) return false;
    const double share = (looks.back().share_s - looks[0].share_s) / to_seconds(now - looks[0].time);
    looks.erase(looks.begin());
    return !run.draw->shares.covers(share, margin) && has_much_left(run, 1 - run.progress.at(now));
}

std::optional<LongRuns::Due> LongRuns::look_at_packets(Watched& watched, Time now) const {
    ActivityRun& run = *watched.run;
    std::vector<Look>& looks = watched.looks;
    if (run.is_suspended) {
        looks.clear();
        return std::nullopt;
    }
    Due due{&run, Streams::of(run, deployment_, servers_)};
    if (!due.streams) return std::nullopt;
    due.progress = due.streams->progress();
    if (!has_much_left(run, (1 - run.booked_part) * (1 - due.progress.of_slowest))) return std::nullopt;
    if (!looks.empty() && looks.back().progress.size() != due.streams->size()) looks.clear();
    Look& look = looks.emplace_back(Look{now, run.share.at(now), due.progress.of_streams});
    for (const Streams::Reading& reading : due.streams->read())
        look.log_pacing += std::log(1 + reading.pacing) / static_cast<double>(due.streams->size());
    due.estimate = estimate(run, looks);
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
        } else if (std::optional<Due> due = look_at_packets(watched, now)) {
            return due;
        }
    }
    return std::nullopt;
}

}  // namespace pcclab
