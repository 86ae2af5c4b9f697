#include "backend/hybrid/drawn_runs.hpp"

namespace pcclab {

void DrawnRuns::follow(ActivityRun& run) {
    if (!std::exchange(run.follows_draw, true) && run.on_packets) {
        for (const std::optional<RankTicket>& ticket : run.ranks) servers_[ticket->server].keep(*ticket);
    }
    if (run.released < run.ranks.size()) schedule(run);
}

void DrawnRuns::stop_following(ActivityRun& run) {
    due_.erase({std::exchange(run.next_release, never), run.serial});
    run.follows_draw = false;
}

void DrawnRuns::schedule(ActivityRun& run) {
    const double left = run.draw->sample->finishes[run.released].part - run.progress.amount;
    const double seconds = std::clamp(left / run.progress.rate, 0.0, to_seconds(latest_time));
    auto entry = due_.extract({run.next_release, run.serial});
    run.next_release = run.progress.since + from_seconds(seconds);
    if (entry.empty()) {
        due_.emplace(std::pair{run.next_release, run.serial}, &run);
    } else {
        entry.key().first = run.next_release;
        due_.insert(std::move(entry));
    }
}

std::pair<ActivityRun*, Time> DrawnRuns::release_due(Time now) {
    while (next_visit() <= now) {
        ActivityRun& run = *due_.begin()->second;
        const RepeatSample& sample = *run.draw->sample;
        const std::vector<HostId>& hosts = run.activity.collective->group->hosts();
        const RankTicket ticket = *run.ranks[sample.finishes[run.released].rank];
        const Time time = std::max(run.next_release, now);
        servers_[ticket.server].release(ticket, time,
                                        {hosts[sample.last_sender], hosts[sample.last_receiver]});
        if (++run.released == run.ranks.size()) {
            due_.erase(due_.begin());
            run.next_release = never;
            return {&run, time};
        }
        schedule(run);
    }
    return {};
}

void DrawnRuns::catch_up(Time now) const {
    for (const auto& [key, run] : due_) {
        if (!run->on_packets) usage_.show(*run, run->progress.at(now), now);
    }
}

}  // namespace pcclab
