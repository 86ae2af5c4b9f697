#include "backend/hybrid/coordinator.hpp"

#include <numeric>

#include "backend/packet/nic_totals.hpp"
#include "units/count_of.hpp"
#include "workload/collective/collective_set.hpp"

namespace pcclab {
namespace {

/// Returns the collective with only this share of its bytes.
std::shared_ptr<const Collective> part_of(const Collective& whole, double share) {
    const auto scaled = [&](Bytes size) { return Bytes{std::llround(std::ceil(count_of(size) * share))}; };
    const auto part = std::make_shared<Collective>(whole);
    if (share == 1) return part;
    part->size = scaled(whole.size);
    if (whole.splits) {
        const auto splits = std::make_shared<AllToAllSplits>(*whole.splits);
        for (std::vector<Bytes>& row : splits->matrix) std::ranges::transform(row, row.begin(), scaled);
        part->splits = splits;
    }
    return part;
}

}  // namespace

HybridCoordinator::HybridCoordinator(Deployment& deployment)
    : deployment_(deployment),
      window_(deployment.fabric().wiring().lookahead()),
      ledger_(deployment),
      sharing_(deployment.fabric()),
      need_(sharing_),
      sampling_(deployment, sharing_, ledger_, drawn_usage_, audits_),
      drawn_(servers_, drawn_usage_, window_),
      spans_(deployment, servers_, sharing_, ledger_, audits_),
      long_runs_(deployment, servers_, window_),
      random_(deployment.scenario().fabric.seed, RandomStream::draws, 0),
      next_change_(next_change(Time{})),
      measure_from_(std::max(deployment.scenario().measure_from, deployment.scenario().origin())) {
    bool can_skip = false;
    for (const auto& job : deployment.scenario().jobs) {
        can_skip |= std::ranges::any_of(
            job->flows(), [](const Flow& flow) { return flow.size >= SteadySpans::least_transfer; });
        std::vector<std::unique_ptr<Activity>>& activities = collectives_.emplace_back();
        const CollectiveSet* set = job->collective_set();
        if (set == nullptr) continue;
        activities.resize(set->collectives().size());
        for (const Collective& collective : set->collectives()) {
            if (collective.group->servers().size() == 1) continue;
            can_skip = true;
            activities[collective.id] = std::make_unique<Activity>(
                Activity{collective.job, &collective, &communicators_[collective.group],
                         sampling_.error_budget_of(collective, *set),
                         std::vector<std::uint64_t>(collective.group->size())});
            // A collective must know its kind before its first run, if that run is to be drawn.
            if (!collective.splits && !collective.routing) sampling_.prepare(*activities[collective.id]);
        }
    }
    find_pilot_kinds();
    for (std::uint32_t server = 0; can_skip && server < deployment.nodes().size(); ++server)
        servers_.emplace_back(deployment, server, collectives_, notices_);
}

void HybridCoordinator::find_pilot_kinds() {
    for (const auto& of_job : collectives_) {
        for (const auto& activity : of_job) {
            if (activity) activity->may_follow_pilots = PilotRuns::suits(*activity);
        }
    }
}

Time HybridCoordinator::next_change(Time after) const {
    const Scenario& scenario = deployment_.scenario();
    const std::vector<fabric::TimedCall>& calls = scenario.fabric.nic.calls;
    const auto call = std::ranges::upper_bound(calls, after, {}, &fabric::TimedCall::at);
    return std::min(fabric::next_fault_change(scenario.faults, scenario.fabric.switches.reroute_delay, after),
                    call == calls.end() ? never : call->at);
}

Time HybridCoordinator::next_visit() const {
    const Time noticed =
        notices_.earliest() == never ? never : round_up(notices_.earliest() + Time{1}, window_);
    return std::min({noticed, drawn_.next_visit(), spans_.next_visit(), long_runs_.next_visit(), next_change_,
                     measure_from_});
}

Time HybridCoordinator::acts_until(Time /*quiet_since*/) const {
    return std::max(drawn_.busy_until(), spans_.skipping_until());
}

/// Each part comes after those that it points to.
void HybridCoordinator::list_state(State& state) {
    state.name(deployment_);
    std::vector<Activity*> activities;
    for (const auto& of_job : collectives_) {
        for (const auto& activity : of_job) {
            if (!activity) continue;
            state.name(*activities.emplace_back(activity.get()));
            state.name(*activity->communicator);
        }
    }
    state(audits_, ledger_, sampling_);
    for (Activity* activity : activities) state(*activity);
    state(flows_, notices_);
    state.each(servers_);
    state(drawn_usage_, sharing_, need_, drawn_, spans_, long_runs_, pilots_);
    state(now_, random_, measure_from_, runs_opened_, runs_drawn_, off_packets_);
}

void HybridCoordinator::visit(Time now) {
    now_ = now;
    notices_.take_all(taken_);
    for (const Notice& notice : taken_) {
        switch (notice.kind) {
        case Notice::Kind::joined:
            on_joined(notice);
            break;
        case Notice::Kind::finished:
            on_finished(notice);
            break;
        case Notice::Kind::flow_opened:
            on_flow_opened(notice);
            break;
        case Notice::Kind::flow_ended:
            on_flow_ended(notice);
            break;
        }
    }
    if (now == measure_from_) on_measuring_begun();
    if (now == next_change_) on_fabric_changed();
    for (auto due = drawn_.release_due(now); due.first != nullptr; due = drawn_.release_due(now)) {
        ActivityRun& run = *due.first;
        if (!run.on_packets || run.finishes.size() == run.ranks.size()) end(run, due.second);
    }
    // What comes beside a skip must find out on packets what it does to the partition.
    for (ActivityRun* run : spans_.visit(now)) need_.set(*run);
    while (std::optional<LongRuns::Due> due = long_runs_.take_due(now)) decide_on(*due);
}

ActivityRun& HybridCoordinator::open_run(Activity& activity, bool on_packets, std::size_t ranks) {
    ActivityRun& run = *activity.open.emplace_back(
        std::make_unique<ActivityRun>(ActivityRun{activity, runs_opened_++, on_packets}));
    run.ranks.resize(ranks);
    return run;
}

void HybridCoordinator::on_joined(const Notice& notice) {
    Activity& activity = *notice.activity;
    if (notice.run - activity.ended == activity.open.size()) {
        ActivityRun& opened = open_run(activity, notice.on_packets, activity.joins.size());
        if (notice.on_packets) {
            opened.is_audit = std::exchange(activity.is_audit_due, false);
            activity.joins_neighbours = false;
        }
        activity.communicator->last_needed =
            opened.is_audit || (opened.on_packets && activity.needs_packets()) ? &activity : nullptr;
    }
    ActivityRun& run = *activity.open[notice.run - activity.ended];
    run.ranks[notice.rank] = notice.ticket;
    if (run.on_packets && !notice.on_packets)
        servers_[notice.ticket.server].send(notice.ticket, now_, part_of(*activity.collective, 1), true);
    if (++run.joined == run.ranks.size()) return start(run, notice.time);
    // The ranks that are early send among themselves, and a neighbour that starts meanwhile must meet that.
    if (run.on_packets || !activity.use || LongRuns::is_long(*activity.use)) return;
    if ((activity.needs_packets() && !activity.may_follow_pilots) || need_.awaits(run)) move_to_packets(run);
}

void HybridCoordinator::on_finished(const Notice& notice) {
    ActivityRun& run = *notice.activity->open[notice.run - notice.activity->ended];
    run.finishes.emplace_back(notice.time, notice.rank);
    run.last_transfer = notice.last_transfer;
    if (run.finishes.size() != run.ranks.size()) return;
    if (run.next_release == never) {
        end(run, notice.time);
    } else if (run.is_cut_short && run.released == 0) {
        move_off_packets(run);
    }
}

/// A stream counts as a short flow, and so always goes as packets.
void HybridCoordinator::use_links_for_flow(Activity& activity, RankTicket ticket) const {
    const Connection& connection =
        deployment_.nodes()[ticket.server].transport.qps_of(ticket.slot)[0].connection;
    const Bytes size = connection.is_stream
                           ? SteadySpans::least_transfer / 2
                           : deployment_.scenario().jobs[connection.job]->flows()[connection.id].size;
    activity.job = connection.job;
    activity.use = std::make_shared<const LinkUse>(
        deployment_, std::vector<CollectivePhase::Transfer>{{connection, size}});
}

void HybridCoordinator::on_flow_opened(const Notice& notice) {
    Activity& activity = flows_[{notice.ticket.server, notice.ticket.slot}];
    if (!activity.use) use_links_for_flow(activity, notice.ticket);
    ActivityRun& run = open_run(activity, true, 1);
    run.ranks[0] = notice.ticket;
    start(run, notice.time);
}

void HybridCoordinator::on_flow_ended(const Notice& notice) {
    const auto found = flows_.find({notice.ticket.server, notice.ticket.slot});
    end(*found->second.open.front(), notice.time);
    if (!found->second.use->transfers[0].connection.is_stream) flows_.erase(found);
}

/// A pilot has no draw. It goes to packets from its start, though its ranks joined off them.
void HybridCoordinator::choose_draw(ActivityRun& run) {
    Activity& activity = run.activity;
    if (!activity.needs_packets()) {
        run.draw = activity.learner->fit()->draw(random_);
        run.draw->speed = run.draw->speed.times(1 / Leaders::time_factor_of(activity));
    } else if (activity.may_follow_pilots && activity.learner) {
        const bool must_send = run.on_packets || !need_.around(run).empty();
        if (auto sample = pilots_.assign(run, must_send))
            run.draw = RepeatFit{{std::move(sample)}}.draw(random_);
    }
    if (run.draw) return sampling_.begin_drawn(run);
    if (!activity.may_follow_pilots || std::exchange(run.on_packets, true)) return;
    activity.communicator->last_needed = &activity;
    for (const std::optional<RankTicket>& ticket : run.ranks)
        servers_[ticket->server].send(*ticket, now_, part_of(*activity.collective, 1), true);
}

void HybridCoordinator::report_progress(ActivityRun& pilot) {
    spans_.catch_up(now_);
    const std::optional<Streams> streams = Streams::of(pilot, deployment_, servers_);
    if (!streams) return;
    const Streams::Progress progress = streams->progress();
    if (progress.of_slowest <= 0 || progress.of_slowest >= 1) return;
    pilot.last_transfer = progress.slowest;
    report(pilot,
           std::make_shared<const RepeatSample>(sampling_.sample_so_far(pilot, progress.of_slowest, now_)),
           false);
}

/// A follower is taken to have gone at its new speed from its start.
void HybridCoordinator::report(const ActivityRun& pilot, const std::shared_ptr<const RepeatSample>& sample,
                               bool is_last) {
    for (ActivityRun* run : pilots_.report(pilot, sample, is_last)) {
        if (run->released != 0 || now_ <= run->start) continue;
        run->draw = RepeatFit{{sample}}.draw(random_);
        sampling_.begin_drawn(*run);
        if (run->booked_part == 0) {
            const double seconds = to_seconds(now_ - run->start);
            const double speed = run->draw->speed.at(run->share.at(now_) / seconds);
            run->progress = {speed * seconds / run->activity.use->least_s, 0, now_};
        }
        update(*run, now_);
    }
}

void HybridCoordinator::start(ActivityRun& run, Time time) {
    Activity& activity = run.activity;
    sampling_.prepare(activity);
    run.start = time;
    run.is_first = activity.communicator != nullptr && !std::exchange(activity.communicator->has_run, true);
    run.share.since = run.beside_drawn.since = run.progress.since = time;
    sharing_.add(run, now_);
    choose_draw(run);
    spans_.disturb(run, now_);
    if (run.on_packets) {
        sampling_.begin_sample(run, now_);
        spans_.watch(run, now_);
    } else {
        ++off_packets_;
    }
    long_runs_.watch(run, now_);
    if (!run.draw || run.is_audit) need_.set(run);
    update_around(run, time);
    // A short run that is moved to packets only as it starts has not sent its clear-to-sends ahead, and is
    // late. So while neighbours need packets, the next run is on them from its first join.
    if (!run.is_needed && run.on_packets && !LongRuns::is_long(*activity.use) && !need_.around(run).empty())
        activity.joins_neighbours = true;
}

void HybridCoordinator::update_around(ActivityRun& run, Time time) {
    std::vector<ActivityRun*> changed = spread_need(run);
    if (changed.empty()) changed.push_back(&run);
    sharing_.begin_search(changed);
    for (std::size_t member = changed.size(); member-- > 0;)
        sharing_.add_neighbours(*changed[member], changed);
    for (ActivityRun* one : changed) update(*one, time);
}

std::vector<ActivityRun*> HybridCoordinator::spread_need(ActivityRun& run) {
    if (off_packets_ == 0) return {};
    std::vector<ActivityRun*> members = need_.around(run);
    for (ActivityRun* member : members) move_to_packets(*member);
    return members;
}

/// A run that has let a rank go is near its end, and stays as it is.
void HybridCoordinator::move_to_packets(ActivityRun& run) {
    if (run.on_packets || run.released != 0) return;
    run.on_packets = true;
    if (run.is_under_way()) {
        --off_packets_;
        drawn_.stop_following(run);
        spans_.watch(run, now_);
        long_runs_.watch(run, now_);
        drawn_usage_.book(run, std::min(1.0, run.progress.at(now_)), now_);
    }
    const std::shared_ptr<const Collective> rest = part_of(*run.activity.collective, 1 - run.booked_part);
    for (const std::optional<RankTicket>& ticket : run.ranks) {
        if (ticket) servers_[ticket->server].send(*ticket, now_, rest, run.booked_part == 0);
    }
}

void HybridCoordinator::decide_on(LongRuns::Due& due) {
    ActivityRun& run = *due.run;
    const LinkUse& use = *run.activity.use;
    if (!run.on_packets) {
        need_.set(run);
        return update_around(run, now_);
    }
    if (pilots_.is_pilot(run)) report_progress(run);
    if (!due.streams) return;
    if (run.is_needed) sampling_.note_part(due, now_);
    if (run.is_needed && due.estimate) {
        if (const auto sample = sampling_.sample_part(due, now_)) {
            run.draw = RepeatFit{{sample}}.draw(random_);
            if (pilots_.is_pilot(run)) report(run, sample, true);
        }
        if (!run.draw || run.is_audit) return;
        need_.clear(run);
    }
    if (run.is_needed || !need_.around(run).empty()) return;
    sampling_.begin_drawn(run);
    spans_.forget(run, now_);
    long_runs_.forget(run);
    run.is_cut_short = true;
    run.counters.reset();
    // Packets that lacked a neighbour's have gone too fast, so the draw then says how far the run is.
    const double done =
        run.follows_draw ? run.progress.at(now_) : 1 - (1 - run.booked_part) * (1 - due.progress.of_slowest);
    run.progress = {done, run.draw->speed.at(run.share.rate) / use.least_s, now_};
    const double sent = 1 - due.streams->leave_out_rest() / use.payload;
    sampling_.leave_packets(run, sent);
    run.booked_part = sent;
    drawn_.follow(run);
}

void HybridCoordinator::move_off_packets(ActivityRun& run) {
    run.on_packets = run.is_cut_short = false;
    run.activity.communicator->is_warm = true;
    run.finishes.clear();
    ++off_packets_;
    long_runs_.watch(run, now_);
    update_around(run, now_);
}

/// A run on packets that lacks a neighbour's would end too soon, so it then also waits for its draw.
void HybridCoordinator::update(ActivityRun& run, Time time) {
    bool is_beside_drawn = false;
    for (const ActivityRun* neighbour : sharing_.neighbours_of(run)) {
        is_beside_drawn |= !neighbour->on_packets && neighbour->released == 0;
        if (std::ranges::count(run.met, &neighbour->activity) == 0) run.met.push_back(&neighbour->activity);
    }
    if (run.activity.collective == nullptr) return;
    run.has_met_flow = run.has_met_flow || sharing_.meets_flow(run);
    run.beside_drawn.set_rate(time, is_beside_drawn ? 1 : 0);
    run.share.set_rate(time, sharing_.share_of(run));
    if (!run.draw) return;
    run.progress.set_rate(time, run.draw->speed.at(run.share.rate) / run.activity.use->least_s);
    if (!run.on_packets || run.follows_draw || (is_beside_drawn && !run.is_needed)) drawn_.follow(run);
}

void HybridCoordinator::end(ActivityRun& run, Time time) {
    Activity& activity = run.activity;
    assert(&run == activity.open.front().get() && "an activity's runs end in order");
    spans_.forget(run, now_);
    long_runs_.forget(run);
    pilots_.stop_following(run);
    if (run.on_packets) {
        sampling_.end_on_packets(run, time, now_);
        if (pilots_.is_pilot(run))
            report(run, std::make_shared<const RepeatSample>(sampling_.sample_of(run, time)), true);
    } else {
        sampling_.end_drawn(run, time);
        --off_packets_;
        ++runs_drawn_;
    }
    need_.clear(run);
    const std::vector<ActivityRun*> neighbours = sharing_.neighbours_of(run);
    sharing_.remove(run, now_);
    activity.open.erase(activity.open.begin());
    ++activity.ended;
    for (ActivityRun* neighbour : neighbours) update(*neighbour, time);
}

std::vector<ActivityRun*> HybridCoordinator::open_runs() const {
    std::vector<ActivityRun*> runs;
    const auto add = [&](const Activity& activity) {
        for (const auto& run : activity.open) runs.push_back(run.get());
    };
    for (const auto& of_job : collectives_) {
        for (const auto& activity : of_job) {
            if (activity) add(*activity);
        }
    }
    for (const auto& entry : flows_) add(entry.second);
    return runs;
}

/// The queues' meters start again here, so no difference of counters may span this time.
void HybridCoordinator::on_measuring_begun() {
    measure_from_ = never;
    spans_.restart(now_);
    for (ActivityRun* run : open_runs()) run->counters.reset();
}

void HybridCoordinator::on_fabric_changed() {
    next_change_ = next_change(now_);
    spans_.restart(now_);
    std::vector<ActivityRun*> runs = open_runs();
    for (ActivityRun* run : runs) move_to_packets(*run);
    std::erase_if(runs, [](const ActivityRun* run) { return !run->is_under_way(); });
    for (ActivityRun* run : runs) sharing_.remove(*run, now_);
    for (const auto& of_job : collectives_) {
        for (const auto& activity : of_job) {
            if (activity) sampling_.forget(*activity);
        }
    }
    sampling_.restart(now_);
    pilots_.clear();
    std::erase_if(flows_, [](const auto& entry) { return entry.second.open.empty(); });
    for (ActivityRun* run : runs) {
        if (run->activity.collective == nullptr) use_links_for_flow(run->activity, *run->ranks[0]);
        sampling_.prepare(run->activity);
        sharing_.add(*run, now_);
        run->counters.reset();
        long_runs_.forget(*run);
        if (run->on_packets) need_.set(*run);
    }
}

SkippedTotals HybridCoordinator::totals(Time now) {
    drawn_.catch_up(now);
    spans_.catch_up(now);
    return ledger_.totals();
}

std::vector<SkippedAtPort> HybridCoordinator::ports(Time now, Detail detail) {
    drawn_.catch_up(now);
    spans_.catch_up(now);
    return ledger_.ports(detail);
}

void HybridCoordinator::finish(RunRecord& record) {
    const auto sum = [](const std::vector<Bytes>& sizes) {
        return count_of(std::accumulate(sizes.begin(), sizes.end(), Bytes{}));
    };
    const double in_packets = sum(payload_in_packets(deployment_));
    const double skipped = sum(totals(record.ending.time).payload);
    record.hybrid = {skipped == 0 ? 1 : in_packets / (in_packets + skipped), audits_.count(),
                     audits_.mean_error(), runs_drawn_, spans_.skips()};
}

}  // namespace pcclab
