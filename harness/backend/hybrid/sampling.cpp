#include "backend/hybrid/sampling.hpp"

#include "backend/packet/time_estimate.hpp"
#include "units/count_of.hpp"
#include "workload/collective/collective_set.hpp"

namespace pcclab {
namespace {

/// Audits may take the first share of the scenario's payload at once, and the second of what has been drawn.
constexpr double first_share_for_audits = 0.015;
constexpr double share_for_audits = 0.005;
/// A larger scenario has little more to learn. So past this payload, both shares shrink with its square root.
constexpr double large_payload = 4e12;

/// A sample must have been on packets from its start, and so must its neighbours, for most of its time.
/// No run is ever drawn beside a flow, so one that has met a flow says nothing of those that are.
bool is_sample(const ActivityRun& run, Time end) {
    constexpr double most_beside_drawn = 0.1;
    return run.counters && !run.follows_draw && !run.has_met_flow && end > run.start &&
           run.beside_drawn.at(end) <= most_beside_drawn * to_seconds(end - run.start);
}

}  // namespace

Sampling::Sampling(Deployment& deployment, const LinkSharing& sharing, SkipLedger& ledger,
                   DrawnUsage& drawn_usage, AuditTally& audits)
    : deployment_(deployment),
      sharing_(sharing),
      ledger_(ledger),
      drawn_usage_(drawn_usage),
      audits_(audits),
      leaders_(deployment.scenario()) {
    const Scenario& scenario = deployment.scenario();
    double payload = 0;
    for (const auto& job : scenario.jobs) {
        least_job_s_.push_back(least_time_s(scenario, *job));
        payload += scenario.loads[job->header().index].network_bytes;
    }
    audit_scale_ = std::sqrt(large_payload / std::max(payload, large_payload));
    audit_allowance_ = audit_scale_ * first_share_for_audits * payload;
    restart(Time{});
}

/// A rare loss can cost one run a timeout that is many times its length, and a few samples would not show it.
/// So nothing is drawn while a link loses packets. Nor is anything drawn under credits, which pile up at the
/// senders meanwhile, so that the next run on packets starts with a burst that it would not have had.
void Sampling::restart(Time now) {
    kinds_.clear();
    leaders_.clear();
    forbids_drawing_ = deployment_.scenario().fabric.nic.uet.credits ||
                       has_lossy_links(deployment_.scenario()) ||
                       std::ranges::any_of(deployment_.scenario().faults, [&](const fabric::Fault& fault) {
                           return fault.impairment.loss > 0 && fault.is_active(now);
                       });
}

void Sampling::forget(Activity& activity) {
    drawn_usage_.forget(activity);
    activity.use.reset();
    activity.learner.reset();
    activity.leader = nullptr;
    activity.may_follow_pilots = activity.is_audit_due = false;
}

void Sampling::prepare(Activity& activity) {
    if (activity.use) return;
    std::vector<CollectivePhase::Transfer> transfers;
    for (const CollectivePhase& phase : phases_of(*activity.collective))
        transfers.insert(transfers.end(), phase.transfers.begin(), phase.transfers.end());
    activity.use = std::make_shared<const LinkUse>(deployment_, std::move(transfers));
    const Scenario& scenario = deployment_.scenario();
    if (activity.use->payload == 0 || forbids_drawing_) return;
    RepeatKind* const kind = kinds_.kind_of(scenario, *activity.collective, *activity.use);
    if (kind != nullptr || activity.budget.runs > 1)
        activity.learner = std::make_unique<RepeatLearner>(kind, activity.budget, *activity.use);
}

/// A send does not hold up its GPU, and a pipeline has slack for most of its sends.
ErrorBudget Sampling::error_budget_of(const Collective& collective, const CollectiveSet& set) const {
    return {static_cast<double>(set.times_run(collective)),
            collective.operation == Operation::send ? 0.25 : 1, &least_job_s_[collective.job],
            deployment_.scenario().jobs[collective.job]->rank_program() != nullptr};
}

void Sampling::begin_sample(ActivityRun& run, Time now) {
    audits_under_way_ += std::size_t{run.is_audit};
    if (!run.activity.learner) return;
    // A drawn run keeps every rank until the last has joined, which is wrong if one need not wait for that.
    if (!run.finishes.empty()) return run.activity.learner.reset();
    run.activity.learner->begin_sample();
    run.counters = ledger_.meter().read(*run.activity.use, now);
}

/// A collective that has never gone as packets has no QPs yet.
void Sampling::begin_drawn(ActivityRun& run) {
    if (std::exchange(run.activity.was_drawn, true)) return;
    for (const CollectivePhase::Transfer& transfer : run.activity.use->transfers)
        transport_of(transfer.connection).open_skipped(transfer.connection, run.start);
}

double Sampling::mean_pacing(const Activity& activity) const {
    double logarithms = 0;
    double count = 0;
    for (const CollectivePhase::Transfer& transfer : activity.use->transfers) {
        const PacketTransport& transport = transport_of(transfer.connection);
        for (const PacketTransport::SendQp& qp : transport.qps_of(transport.sender_of(transfer.connection))) {
            const fabric::Nic& nic = deployment_.fabric().nic_at(qp.spec->ends.source);
            logarithms += std::log(1 + count_of(nic.requester().status(qp.handle.index).rate));
            ++count;
        }
    }
    return std::exp(logarithms / count);
}

Time Sampling::age_of(const Activity& activity, Time now) const {
    return now - deployment_.scenario().jobs[activity.job]->header().start;
}

PacketTransport& Sampling::transport_of(const Connection& connection) const {
    return deployment_.nodes()[deployment_.scenario().topology().server_of(connection.from)].transport;
}

RepeatSample Sampling::sample_of(const ActivityRun& run, Time end) const {
    const Communicator& group = *run.activity.collective->group;
    const double seconds = to_seconds(end - run.start);
    RepeatSample sample{.duration = end - run.start,
                        .least_s = run.activity.use->least_s,
                        .share = run.share.at(end) / seconds,
                        .pacing = mean_pacing(run.activity),
                        .is_warm = run.activity.communicator->is_warm,
                        .last_sender = group.location_of(run.last_transfer.from).rank,
                        .last_receiver = group.location_of(run.last_transfer.to).rank};
    for (const auto& [time, rank] : run.finishes)
        sample.finishes.push_back({static_cast<float>(to_seconds(time - run.start) / seconds), rank});
    return sample;
}

RepeatSample Sampling::sample_so_far(const ActivityRun& run, double part, Time now) const {
    RepeatSample sample = sample_of(run, now);
    sample.duration = from_seconds(std::min(to_seconds(sample.duration) / part, to_seconds(latest_time)));
    sample.finish_together(run.ranks.size());
    return sample;
}

Usage Sampling::usage_of(const ActivityRun& run, double payload, Time now) {
    Usage usage = ledger_.meter().since(*run.counters, *run.activity.use, now, payload - run.skipped_payload,
                                        sharing_.parts_if_alone(run));
    usage.add(run.skipped_usage, 1);
    for (std::size_t link = 0; link < usage.links.size(); ++link) {
        CountRow& row = usage.links[link];
        row[Usage::excess] = row[Usage::sent] * sharing_.overload_of(run, link, now);
    }
    return usage;
}

void Sampling::note_part(const LongRuns::Due& due, Time now) {
    ActivityRun& run = *due.run;
    const double payload = run.activity.use->payload - due.progress.bytes_left;
    if (run.counters && payload > 1.5 * run.newer_part.payload)
        run.older_part = std::exchange(run.newer_part, {usage_of(run, payload, now), payload});
}

/// The start of a run has a burst of CNPs and pauses, which the rest does not repeat.
Usage Sampling::usage_of_whole(const ActivityRun& run, double payload, Time now) {
    Usage whole = usage_of(run, payload, now);
    whole.add(whole.beyond(run.older_part.usage),
              (run.activity.use->payload - payload) / (payload - run.older_part.payload));
    return whole;
}

void Sampling::end_audit(ActivityRun& run, Time end) {
    if (!std::exchange(run.is_audit, false)) return;
    --audits_under_way_;
    last_audit_end_ = end;
}

void Sampling::leave_packets(const ActivityRun& run, double part) {
    if (run.draw && (audits_under_way_ != 0 || last_audit_end_ >= run.start))
        audit_allowance_ -=
            std::max(0.0, (part - run.booked_part) * run.activity.use->payload - run.skipped_payload);
}

std::shared_ptr<const RepeatSample> Sampling::sample_part(const LongRuns::Due& due, Time now) {
    ActivityRun& run = *due.run;
    Activity& activity = run.activity;
    run.last_transfer = due.progress.slowest;
    RepeatSample sample = sample_of(run, now);
    activity.communicator->is_warm = true;
    sample.duration = due.estimate->whole;
    sample.share = due.estimate->share;
    sample.finish_together(run.ranks.size());
    if (is_sample(run, now)) {
        const double payload = activity.use->payload - due.progress.bytes_left;
        activity.learner->add_sample(sample, run.is_audit, audits_);
        activity.is_audit_due = false;
        drawn_usage_.add_sample(run, usage_of_whole(run, payload, now), sample.is_warm,
                                age_of(activity, now));
        end_audit(run, now);
        run.counters.reset();
        plan(activity, now);
    } else if (!run.draw) {
        return nullptr;
    }
    return std::make_shared<const RepeatSample>(std::move(sample));
}

void Sampling::end_on_packets(ActivityRun& run, Time end, Time now) {
    Activity& activity = run.activity;
    if (activity.learner && is_sample(run, end)) {
        const double payload = activity.use->payload;
        const Usage usage = usage_of(run, payload, now);
        RepeatSample sample = sample_of(run, end);
        sample.cnps = usage.servers[Usage::cnps] / payload;
        for (const CountRow& link : usage.links) sample.queue_area += link[Usage::queue_area] / payload;
        activity.learner->add_sample(std::move(sample), run.is_audit, audits_);
        activity.is_audit_due = false;
        drawn_usage_.add_sample(run, usage, activity.communicator->is_warm, age_of(activity, now));
    } else if (activity.learner) {
        activity.learner->add_unsampled_run();
        activity.is_audit_due |= run.is_audit;
    }
    if (run.is_cut_short) drawn_usage_.book(run, 1, end);
    if (activity.communicator != nullptr) activity.communicator->is_warm = true;
    end_audit(run, end);
    leave_packets(run, 1);
    plan(activity, now);
}

void Sampling::end_drawn(ActivityRun& run, Time end) {
    Activity& activity = run.activity;
    drawn_usage_.book(run, 1, end);
    audit_allowance_ += audit_scale_ * share_for_audits * activity.use->payload;
    if (activity.learner &&
        activity.learner->add_drawn_run(end - run.start, run.share.at(end) / to_seconds(end - run.start),
                                        audit_allowance_ >= 0))
        activity.is_audit_due = true;
    plan(activity, end);
}

/// Neighbours that run about as often will meet the next run too. They had better be on packets from their
/// own starts than be moved there halfway, and then they give samples as well. For an audit, a long one
/// is moved only when the two meet.
void Sampling::plan(Activity& activity, Time now) {
    double& job_s = least_job_s_[activity.job];
    job_s = std::max(job_s, to_seconds(age_of(activity, now)));
    if (const auto done = static_cast<double>(activity.ended + 1); activity.learner) {
        leaders_.choose_for(activity, done);
        activity.learner->plan(done, activity.leader != nullptr);
        activity.is_audit_due |= audit_allowance_ > 0 && activity.learner->wants_more_samples(done);
    }
    const bool is_flow = activity.collective == nullptr;
    const bool learns = activity.needs_packets() && !activity.may_follow_pilots;
    const bool runs_again = static_cast<double>(activity.ended + 1) < activity.budget.runs;
    if (!is_flow && !(runs_again && (learns || activity.is_audit_due))) return;
    for (Activity* other : activity.open.front()->met) {
        if (!is_flow && !learns && LongRuns::can_watch(*other)) continue;
        if (is_flow ||
            (other->budget.runs < 2 * activity.budget.runs && activity.budget.runs < 2 * other->budget.runs))
            other->joins_neighbours = true;
    }
}

}  // namespace pcclab
