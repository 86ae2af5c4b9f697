// Decides when the runs of a collective may be drawn from earlier ones, and when they must go as packets.
//
// A collective goes as packets until its mean time is known well enough for the share of its job that it
// takes. A run that meets fresh firmware is no sample. Afterwards a run goes as packets now and then,
// as an audit, and one that misses has the collective learnt again.
//
// Collectives that differ only in their hosts, or a little in size, are of one kind, and pool their samples.
// A member draws from the pool once a run of its own has agreed with it, or at once if it matters little to
// its job. The first member to run learns for itself all the same, since only a series of one collective's
// runs can show that the firmware is still creeping. Queues and CNPs come mostly from the members that have
// least of their links, so one of those, the surveyor, gives samples until its firmware is at rest.
#pragma once

#include <map>
#include <tuple>

#include "backend/hybrid/audit_tally.hpp"
#include "backend/hybrid/error_budget.hpp"
#include "backend/hybrid/repeat_fit.hpp"
#include "backend/hybrid/transient.hpp"
#include "backend/hybrid/usage.hpp"

namespace pcclab {

/// The samples of one collective or of one kind, and the schedule of their audits.
struct SamplePool {
    static constexpr double first_audit_interval = 16;
    static constexpr std::size_t most_samples = 128;

    void add(std::shared_ptr<const RepeatSample> sample);

    RepeatSamples samples;
    /// The fit is null while there is no sample.
    std::shared_ptr<const RepeatFit> fit;
    /// An audit is due when the runs that were drawn, less an interval for each that went as packets, come to
    /// an interval.
    double audit_interval = first_audit_interval;
    double audit_credit = 0;
};

struct RepeatKind {
    SamplePool pool;
    std::size_t members = 0;
    /// Members are numbered from 1. This one ran first, unless it is 0.
    std::size_t first = 0;
    /// This member goes on giving samples until the firmware is at rest. It is the first, until another has
    /// had clearly less of its links than this one had.
    std::size_t surveyor = 0;
    double surveyor_share = 1;
    /// No long first run has gone as packets at a much smaller share than this.
    double least_first_share = 1;
    /// The last sample did not agree with the pool.
    bool was_unlike = false;
    /// Firmware that is still settling makes other queues and CNPs than it will later. So the kind keeps the
    /// pooled usage of the members that have given most samples lately, and the others draw on that.
    struct SharedUsage {
        MeanUsage usage;
        double most_credit = 0;
    };
    std::array<SharedUsage, usage_cases> usages;
};

/// Collectives whose ranks run the same firmware have the same hash.
std::uint64_t firmware_hash(const Scenario& scenario, const Collective& collective);

class RepeatKinds {
public:
    /// Returns null for a collective that is like no other.
    RepeatKind* kind_of(const Scenario& scenario, const Collective& collective, const LinkUse& use);
    void clear() { kinds_.clear(); }

    void list_state(auto& state) {
        state(kinds_);
        for (const auto& entry : kinds_) state.name(entry.second);
    }

private:
    using Key = std::tuple<std::uint32_t, Operation, Algorithm, Protocol, std::uint32_t, std::uint32_t, Bytes,
                           std::uint32_t, Time, Time, std::size_t, std::uint64_t>;
    std::map<Key, RepeatKind> kinds_;
};

/// What is known of one collective.
class RepeatLearner {
public:
    RepeatLearner() = default;
    RepeatLearner(RepeatKind* kind, const ErrorBudget& budget, const LinkUse& use)
        : kind_(kind),
          budget_(budget),
          payload_(use.payload),
          least_s_(use.least_s),
          round_trip_(use.round_trip) {
        if (kind != nullptr) member_ = ++kind->members;
    }

    RepeatKind* kind() const { return kind_; }
    /// Returns null if the next run must go as packets.
    const RepeatFit* fit() const;

    /// Returns whether the collective matters to its job, and has been sampled long enough for its transient
    /// to tell anything.
    bool has_transient() const {
        return transient_.is_long() && own_.fit && own_tolerance() < ErrorBudget::coarse &&
               has_watched_enough();
    }
    const Transient& transient() const { return transient_; }
    /// Returns the share by which its mean time may be wrong. It must have a sample of its own.
    double own_tolerance() const { return tolerance(*own_.fit); }

    /// Returns whether more runs on packets would show where the firmware comes to rest, though the
    /// collective's time does not need them.
    bool wants_more_samples(double runs_done) const;

    /// Call this when a run starts on packets.
    void begin_sample();
    void add_sample(RepeatSample sample, bool is_audit, AuditTally& audits);
    /// Notes a run that went as packets for the sake of others, and gave no sample.
    void add_unsampled_run();
    /// Notes a run that was drawn. Returns whether the next is to be an audit.
    bool add_drawn_run(Time duration, double share, bool may_audit);
    /// Judges the collective's own samples, given how many of its runs are done. With a leader, only its time
    /// must be level.
    void plan(double runs_done, bool has_leader);

    void list_state(auto& state) {
        state(kind_, member_, budget_, payload_, least_s_, round_trip_, own_, transient_, is_settled_,
              has_leader_, latest_, samples_taken_, time_sampled_, first_pacing_, uncovered_s_, mean_share_,
              shares_taken_);
    }

private:
    double tolerance(const RepeatFit& fit) const { return budget_.tolerance(least_s_ / fit.mean_speed()); }
    void audit(const RepeatFit& known, const RepeatSample& sample, bool was_due, AuditTally& audits);
    void note_share(double share);
    bool has_moved_far() const;
    bool has_watched_enough() const;
    bool may_yet_tip(double runs_done) const;
    bool agrees_with_kind() const;
    bool uses_kind() const;
    bool may_add_to_kind() const;
    SamplePool& pool_in_use() { return uses_kind() ? kind_->pool : own_; }

    RepeatKind* kind_ = nullptr;
    std::size_t member_ = 0;
    ErrorBudget budget_;
    double payload_ = 0;
    double least_s_ = 0;
    Time round_trip_{};
    SamplePool own_;
    Transient transient_;
    bool is_settled_ = false;
    bool has_leader_ = false;
    std::shared_ptr<const RepeatSample> latest_;
    double samples_taken_ = 0;
    Time time_sampled_{};
    double first_pacing_ = 0;
    /// The runs that were drawn at a share that no sample covers have taken this long since the last sample.
    double uncovered_s_ = 0;
    /// This is a mean of the latest runs' shares of their links, of which there have been so many.
    double mean_share_ = 1;
    double shares_taken_ = 0;
};

}  // namespace pcclab
