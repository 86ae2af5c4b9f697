#include "backend/hybrid/repeat_learner.hpp"

#include <bit>

#include "units/count_of.hpp"

namespace pcclab {
namespace {

/// A kind is known once it has this many samples.
constexpr std::size_t samples_of_a_kind = 4;

}  // namespace

void SamplePool::add(std::shared_ptr<const RepeatSample> sample) {
    if (samples.size() == most_samples) samples.erase(samples.begin());
    samples.push_back(std::move(sample));
    fit = std::make_shared<const RepeatFit>(samples);
}

std::uint64_t firmware_hash(const Scenario& scenario, const Collective& collective) {
    std::uint64_t hash = 0;
    for (const HostId host : collective.group->hosts()) hash = mix(hash, scenario.firmware_of_host[host]);
    return hash;
}

RepeatKind* RepeatKinds::kind_of(const Scenario& scenario, const Collective& collective, const LinkUse& use) {
    if (collective.splits) return nullptr;
    const CollectiveMethod& method = collective.method;
    // The time of a collective of many round trips is in proportion to that of its tightest link.
    constexpr int many_round_trips = 100;
    const bool scales = from_seconds(use.least_s) > many_round_trips * use.round_trip;
    const Bytes size = scales
                           ? Bytes{std::llround(std::exp2(std::floor(std::log2(count_of(collective.size)))))}
                           : collective.size;
    const Time least = scales ? Time{} : round_up(from_seconds(use.least_s), 1ns);
    return &kinds_[{collective.job, collective.operation, method.algorithm, method.protocol, method.channels,
                    collective.root, size, collective.group->size(), least, use.round_trip,
                    use.transfers.size(), firmware_hash(scenario, collective)}];
}

bool RepeatLearner::has_moved_far() const {
    constexpr double far = 1.25;
    return latest_ && std::max(first_pacing_ / latest_->pacing, latest_->pacing / first_pacing_) > far;
}

bool RepeatLearner::agrees_with_kind() const {
    const RepeatFit& shared = *kind_->pool.fit;
    return std::abs(shared.error_of(*latest_)) <= 2 * std::max(tolerance(shared), shared.spread());
}

bool RepeatLearner::uses_kind() const {
    if (is_settled_ || kind_ == nullptr || kind_->pool.samples.size() < samples_of_a_kind) return false;
    const RepeatFit& shared = *kind_->pool.fit;
    const double allowed = tolerance(shared);
    if (allowed < ErrorBudget::coarse)
        return kind_->first != member_ && !has_moved_far() && shared.spread() <= allowed && latest_ &&
               agrees_with_kind();
    return shared.knows_mean(allowed) && (!latest_ || agrees_with_kind()) &&
           (kind_->first != member_ || (own_.fit && !own_.fit->has_sinking_rates(allowed, budget_.runs)));
}

const RepeatFit* RepeatLearner::fit() const {
    if (is_settled_) return own_.fit.get();
    return uses_kind() ? kind_->pool.fit.get() : nullptr;
}

bool RepeatLearner::wants_more_samples(double runs_done) const {
    return (kind_ == nullptr || kind_->surveyor == member_) && fit() != nullptr && !has_leader_ &&
           !(own_.fit && own_.fit->has_steady_rates(budget_.runs - runs_done));
}

void RepeatLearner::begin_sample() {
    if (kind_ != nullptr && kind_->first == 0) kind_->first = kind_->surveyor = member_;
}

void RepeatLearner::note_share(double share) {
    constexpr double least_shares = 4;
    constexpr double margin = 1.25;
    mean_share_ += (share - mean_share_) / std::min(++shares_taken_, 2 * least_shares);
    if (kind_ == nullptr) return;
    if (shares_taken_ >= least_shares && shares_taken_ < budget_.runs / 2 &&
        mean_share_ * margin < kind_->surveyor_share)
        kind_->surveyor = member_;
    if (kind_->surveyor == member_) kind_->surveyor_share = mean_share_;
}

void RepeatLearner::audit(const RepeatFit& known, const RepeatSample& sample, bool was_due,
                          AuditTally& audits) {
    constexpr double longest_audit_interval = 4096;
    SamplePool& pool = pool_in_use();
    const double error = known.error_of(sample);
    audits.add(error, payload_ * (was_due ? pool.audit_interval : 1));
    if (!was_due) add_unsampled_run();
    if (std::abs(error) <= 3 * known.spread() + tolerance(known)) {
        if (was_due || is_settled_)
            pool.audit_interval = std::min(2 * pool.audit_interval, longest_audit_interval);
    } else if (was_due || tolerance(known) < ErrorBudget::coarse) {
        own_ = {};
    }
}

/// The surveyor and its neighbours give many samples, and have been slowed more than most. So a member other
/// than the first adds one to its kind's pool each time that its samples have doubled.
bool RepeatLearner::may_add_to_kind() const {
    return kind_->first == member_ || kind_->pool.samples.size() < samples_of_a_kind ||
           std::has_single_bit(static_cast<std::uint64_t>(transient_.age()));
}

void RepeatLearner::add_sample(RepeatSample sample, bool is_audit, AuditTally& audits) {
    uncovered_s_ = 0;
    note_share(sample.share);
    if (sample.is_warm)
        transient_.add(
            {to_seconds(sample.duration) * sample.share, sample.pacing, sample.cnps, sample.queue_area});
    if (const RepeatFit* known = fit()) {
        // A run that went along with its neighbours was picked for meeting them, and fresh firmware is unlike
        // warm. If the collective matters little, neither is a reason to learn it again.
        const bool stays_known = (!is_audit || !sample.is_warm) && tolerance(*known) >= ErrorBudget::coarse;
        if (sample.is_warm && known->covers(sample.share)) audit(*known, sample, is_audit, audits);
        if (stays_known && sample.is_warm && (!uses_kind() || may_add_to_kind()))
            pool_in_use().add(std::make_shared<const RepeatSample>(sample));
        if (stays_known) return;
    }
    time_sampled_ += sample.duration;
    if (++samples_taken_ == 1) first_pacing_ = sample.pacing;
    latest_ = std::make_shared<const RepeatSample>(std::move(sample));
    is_settled_ = false;
    if (!latest_->is_warm) return;
    own_.add(latest_);
    if (kind_ == nullptr) return;
    const bool is_unlike = kind_->pool.samples.size() >= samples_of_a_kind && !agrees_with_kind();
    // One odd sample must not send every member back to packets. The member that gave it learns for itself.
    if (std::exchange(kind_->was_unlike, is_unlike) && is_unlike && kind_->first == member_) kind_->pool = {};
    if (may_add_to_kind()) kind_->pool.add(latest_);
}

void RepeatLearner::add_unsampled_run() {
    if (fit() == nullptr) return;
    SamplePool& pool = pool_in_use();
    pool.audit_credit -= pool.audit_interval;
    if (is_settled_) pool.audit_credit = std::max(pool.audit_credit, 0.0);
}

bool RepeatLearner::add_drawn_run(Time duration, double share, bool may_audit) {
    note_share(share);
    const RepeatFit* known = fit();
    if (known == nullptr) return false;
    if (!known->covers(share)) uncovered_s_ += to_seconds(duration) * budget_.exposure;
    if (uncovered_s_ > 2 * ErrorBudget::share_of_job * *budget_.job_s) {
        uncovered_s_ = 0;
        return true;
    }
    SamplePool& pool = pool_in_use();
    if (++pool.audit_credit < pool.audit_interval || !may_audit) return false;
    pool.audit_credit = 0;
    return true;
}

/// Firmware whose rates have moved far remembers its congestion, and each rare meeting with other traffic may
/// take them a step further. A level stretch between two such steps must not pass for the end.
bool RepeatLearner::has_watched_enough() const {
    constexpr double share_of_runs = 0.25;
    constexpr int round_trips = 10'000;
    return !has_moved_far() || tolerance(*own_.fit) >= ErrorBudget::coarse ||
           time_sampled_ >= round_trips * round_trip_ ||
           samples_taken_ >= std::min<double>(SamplePool::most_samples, share_of_runs * budget_.runs);
}

/// A chance event can tip firmware that is at work into another state for good, and no sample before it shows
/// that. The more runs there are to get wrong, the longer it is worth waiting for one.
bool RepeatLearner::may_yet_tip(double runs_done) const {
    constexpr double samples_for_each_root = 3;
    constexpr int round_trips = 2000;
    return latest_->pacing != first_pacing_ && time_sampled_ < round_trips * round_trip_ &&
           samples_taken_ < samples_for_each_root * std::sqrt(budget_.knows_runs ? budget_.runs : runs_done);
}

void RepeatLearner::plan(double runs_done, bool has_leader) {
    if (std::exchange(has_leader_, has_leader) && !has_leader) is_settled_ = false;
    if (is_settled_ || !own_.fit || !has_watched_enough()) return;
    const double allowed = own_tolerance();
    const double runs_left = budget_.runs - runs_done;
    if (allowed < ErrorBudget::coarse &&
        (transient_.wanders(allowed, runs_left) || (!has_leader && may_yet_tip(runs_done))))
        return;
    is_settled_ = has_leader ? own_.fit->has_level_time(allowed, runs_left)
                             : own_.fit->is_settled(allowed, runs_left) &&
                                   (allowed >= ErrorBudget::coarse || !transient_.creeps(allowed, runs_left));
}

}  // namespace pcclab
