#include "backend/hybrid/repeat_learner.hpp"

namespace pcclab {
namespace {

/// The error that one collective may add to its job's time is about this share of it.
constexpr double share_of_job_at_stake = 0.0025;
/// A kind is known once it has this many samples.
constexpr std::size_t samples_of_a_kind = 4;

}  // namespace

void SamplePool::add(std::shared_ptr<const RepeatSample> sample) {
    constexpr std::size_t most_samples = 128;
    if (samples.size() == most_samples) samples.erase(samples.begin());
    samples.push_back(std::move(sample));
    fit = std::make_shared<const RepeatFit>(samples);
}

RepeatKinds::Membership RepeatKinds::join(const Scenario& scenario, const Collective& collective,
                                          const LinkUse& use) {
    if (collective.splits) return {};
    std::uint64_t firmware = 0;
    for (const HostId host : collective.group->hosts())
        firmware = mix(firmware, scenario.firmware_of_host[host]);
    const CollectiveMethod& method = collective.method;
    const auto [entry, added] =
        pools_.try_emplace({collective.job, collective.operation, method.algorithm, method.protocol,
                            method.channels, collective.root, collective.size, collective.group->size(),
                            round_up(from_seconds(use.least_s), 1ns), use.round_trip, firmware});
    return {&entry->second, added};
}

double RepeatLearner::tolerance() const {
    constexpr double tightest = 0.015;
    constexpr double loosest = 0.25;
    const double share_of_job = to_seconds(latest_->duration) * runs_ / job_s_;
    return std::clamp(share_of_job_at_stake / share_of_job, tightest, loosest);
}

bool RepeatLearner::agrees_with_kind() const {
    return std::abs(kind_.pool->fit->error_of(*latest_)) <= 2 * tolerance();
}

void RepeatLearner::add_sample(RepeatSample sample, bool is_audit, AuditTally& audits) {
    constexpr double longest_audit_interval = 256;
    latest_ = std::make_shared<const RepeatSample>(std::move(sample));
    uncovered_s_ = 0;
    if (++samples_taken_ == 1) return;
    if (fit_ && fit_->covers(latest_->share)) {
        SamplePool& pool = pool_in_use();
        const double error = fit_->error_of(*latest_);
        audits.add(error, payload_ * (is_audit ? pool.audit_interval : 1));
        if (!is_audit) add_unsampled_run();
        if (std::abs(error) > 3 * fit_->spread() + tolerance()) {
            if (is_audit) pool = {};
            own_ = {};
        } else if (is_audit || !uses_kind_) {
            pool.audit_interval = std::min(2 * pool.audit_interval, longest_audit_interval);
        }
    }
    own_.add(latest_);
    if (kind_.pool == nullptr) return;
    const bool is_unlike = kind_.pool->samples.size() >= samples_of_a_kind && !agrees_with_kind();
    if (is_unlike && kind_.is_first) *kind_.pool = {};
    if (!is_unlike || kind_.is_first) kind_.pool->add(latest_);
}

void RepeatLearner::add_unsampled_run() {
    if (!fit_) return;
    SamplePool& pool = pool_in_use();
    pool.audit_credit -= pool.audit_interval;
    if (!uses_kind_) pool.audit_credit = std::max(pool.audit_credit, 0.0);
}

bool RepeatLearner::add_drawn_run(Time duration, double share) {
    if (!fit_) return false;
    if (!fit_->covers(share)) uncovered_s_ += to_seconds(duration);
    if (uncovered_s_ > 2 * share_of_job_at_stake * job_s_) {
        uncovered_s_ = 0;
        return true;
    }
    SamplePool& pool = pool_in_use();
    if (++pool.audit_credit < pool.audit_interval) return false;
    pool.audit_credit = 0;
    return true;
}

void RepeatLearner::plan(double runs_done, double elapsed_s) {
    job_s_ = std::max(job_s_, elapsed_s);
    if (!latest_) return;
    // A fit that has not changed need not be judged again.
    if (fit_ && fit_ == own_.fit) return;
    const RepeatFit* shared = kind_.pool != nullptr && !kind_.is_first ? kind_.pool->fit.get() : nullptr;
    uses_kind_ = shared != nullptr && shared->size() >= samples_of_a_kind &&
                 shared->spread() <= tolerance() && agrees_with_kind();
    if (uses_kind_) {
        fit_ = kind_.pool->fit;
    } else {
        fit_ = own_.fit && own_.fit->is_settled(tolerance(), runs_ - runs_done) ? own_.fit : nullptr;
    }
}

}  // namespace pcclab
