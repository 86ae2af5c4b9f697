#include "backend/hybrid/sampling.hpp"

#include "units/count_of.hpp"
#include "workload/program/program.hpp"

namespace pcclab {

Sampling::Sampling(const Deployment& deployment, const LinkSharing& sharing, SkipLedger& ledger,
                   AuditTally& audits)
    : deployment_(deployment), sharing_(sharing), ledger_(ledger), audits_(audits) {
    for (const auto& job : deployment.scenario().jobs) {
        const Program* program = job->rank_program();
        least_job_s_.push_back(std::max(deployment.scenario().loads[job->header().index].bound_s,
                                        program != nullptr ? program->longest_compute_s() : 0));
    }
    restart(Time{});
}

/// A rare loss can cost one run a timeout that is many times its length, and a few samples would not show it.
/// So nothing is drawn while a link loses packets.
void Sampling::restart(Time now) {
    kinds_.clear();
    links_lose_packets_ = has_lossy_links(deployment_.scenario()) ||
                          std::ranges::any_of(deployment_.scenario().faults, [&](const fabric::Fault& fault) {
                              return fault.impairment.loss > 0 && fault.is_active(now);
                          });
}

void Sampling::forget(Activity& activity) {
    if (activity.account) ledger_.settle(**activity.account);
    activity.use.reset();
    activity.learner.reset();
    activity.is_audit_due = false;
}

void Sampling::prepare(Activity& activity) {
    if (activity.use) return;
    std::vector<CollectivePhase::Transfer> transfers;
    for (const CollectivePhase& phase : phases_of(*activity.collective))
        transfers.insert(transfers.end(), phase.transfers.begin(), phase.transfers.end());
    activity.use = std::make_shared<const LinkUse>(deployment_, std::move(transfers));
    const Scenario& scenario = deployment_.scenario();
    if (activity.runs - static_cast<double>(activity.ended) < 2 || activity.use->payload == 0 ||
        links_lose_packets_)
        return;
    activity.learner =
        std::make_unique<RepeatLearner>(kinds_.join(scenario, *activity.collective, *activity.use),
                                        activity.runs, least_job_s_[activity.job], activity.use->payload);
}

void Sampling::begin_sample(ActivityRun& run, Time now) {
    if (!run.activity.learner) return;
    // A drawn run keeps every rank until the last has joined, which is wrong if one need not wait for that.
    if (!run.finishes.empty()) return run.activity.learner.reset();
    run.counters = ledger_.meter().read(*run.activity.use, now);
}

double Sampling::mean_pacing(const Activity& activity) const {
    double total = 0;
    double count = 0;
    for (const fabric::Endpoint source : activity.use->sources) {
        const fabric::Requester& requester = deployment_.fabric().nic_at(source).requester();
        for (fabric::QpIndex index = 0; index < requester.qps(); ++index) {
            const fabric::Requester::QpStatus status = requester.status(index);
            if (status.spec.label.signals() || status.spec.label.group() != activity.job) continue;
            total += count_of(status.rate);
            ++count;
        }
    }
    return total / std::max(1.0, count);
}

RepeatSample Sampling::sample_of(const ActivityRun& run, Time end) const {
    const Communicator& group = *run.activity.collective->group;
    const double seconds = to_seconds(end - run.start);
    RepeatSample sample{.duration = end - run.start,
                        .share = run.share.at(end) / seconds,
                        .pacing = mean_pacing(run.activity),
                        .last_sender = group.location_of(run.last_transfer.from).rank,
                        .last_receiver = group.location_of(run.last_transfer.to).rank};
    for (const auto& [time, rank] : run.finishes)
        sample.finishes.push_back({static_cast<float>(to_seconds(time - run.start) / seconds), rank});
    return sample;
}

/// The first sample serves only until there is a second. The later ones weigh more, the later they are.
void Sampling::add_usage(ActivityRun& run, Time now) {
    Activity& activity = run.activity;
    const LinkUse& use = *activity.use;
    Usage usage = ledger_.meter().since(*run.counters, use, now, use.payload - run.skipped_payload,
                                        sharing_.parts_if_alone(run));
    usage.add(run.skipped_usage, 1);
    if (!activity.account) activity.account = ledger_.open_for_repeats(activity.job, activity.use);
    SkipLedger::Account& account = **activity.account;
    ledger_.settle(account);
    activity.usage_samples = activity.learner->is_warm() ? activity.usage_samples + 1 : 0;
    const double weight = activity.usage_samples <= 1 ? 1 : 2 / (activity.usage_samples + 1);
    Usage mean;
    if (weight < 1) mean.add(account.per_byte, 1 - weight);
    mean.add(usage, weight / use.payload);
    account.per_byte = std::move(mean);
    account.use = activity.use;
}

void Sampling::end_on_packets(ActivityRun& run, Time end, Time now) {
    constexpr double most_beside_drawn = 0.1;
    Activity& activity = run.activity;
    if (!activity.learner) return plan(activity, now);
    if (run.counters && !run.follows_draw && end > run.start &&
        run.beside_drawn.at(end) <= most_beside_drawn * to_seconds(end - run.start)) {
        activity.learner->add_sample(sample_of(run, end), run.is_audit, audits_);
        activity.is_audit_due = false;
        add_usage(run, now);
    } else {
        activity.learner->add_unsampled_run();
        activity.is_audit_due |= run.is_audit;
    }
    plan(activity, now);
}

void Sampling::add_drawn_part(Activity& activity, double part, Time end) {
    SkipLedger::Account& account = **activity.account;
    account.payload = activity.drawn_payload += part * account.use->payload;
    account.last = end;
}

void Sampling::end_drawn(ActivityRun& run, Time end) {
    Activity& activity = run.activity;
    add_drawn_part(activity, 1, end);
    if (activity.learner &&
        activity.learner->add_drawn_run(end - run.start, run.share.at(end) / to_seconds(end - run.start)))
        activity.is_audit_due = true;
    plan(activity, end);
}

/// Neighbours that run about as often will meet the next run too. They had better be on packets from their
/// own starts than be moved there halfway, and then they give samples as well.
void Sampling::plan(Activity& activity, Time now) {
    if (activity.learner) {
        const Time start = deployment_.scenario().jobs[activity.job]->header().start;
        activity.learner->plan(static_cast<double>(activity.ended + 1), to_seconds(now - start));
    }
    const bool is_flow = activity.collective == nullptr;
    const bool runs_again = static_cast<double>(activity.ended + 1) < activity.runs;
    if (!is_flow && !(runs_again && (activity.needs_packets() || activity.is_audit_due))) return;
    for (Activity* other : activity.open.front()->met) {
        if (is_flow || (other->runs < 2 * activity.runs && activity.runs < 2 * other->runs))
            other->joins_neighbours = true;
    }
}

}  // namespace pcclab
