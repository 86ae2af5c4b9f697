// Decides when the runs of a collective may be drawn from earlier ones, and when they must go as packets.
//
// A collective goes as packets until its mean time is known well enough for the share of its job that it
// takes. Its first run meets fresh firmware, and is no sample. Afterwards a run goes as packets now and then,
// as an audit, and one that misses has the collective learnt again.
//
// Collectives that differ only in their hosts are of one kind, and pool their samples. A member draws from
// the pool once a run of its own has agreed with it. The first member learns for itself all the same, since
// only a series of one collective's runs can show that the firmware is still creeping.
#pragma once

#include <map>
#include <tuple>

#include "backend/hybrid/audit_tally.hpp"
#include "backend/hybrid/link_use.hpp"
#include "backend/hybrid/repeat_fit.hpp"

namespace pcclab {

/// The samples of one collective or of one kind, and the schedule of their audits.
struct SamplePool {
    static constexpr double first_audit_interval = 16;

    void add(std::shared_ptr<const RepeatSample> sample);

    RepeatSamples samples;
    /// The fit is null while there is no sample.
    std::shared_ptr<const RepeatFit> fit;
    /// An audit is due when the runs that were drawn, less an interval for each that went as packets, come to
    /// an interval.
    double audit_interval = first_audit_interval;
    double audit_credit = 0;
};

/// The kinds of collective of a run.
class RepeatKinds {
public:
    struct Membership {
        /// The pool is null for a collective that is like no other.
        SamplePool* pool = nullptr;
        bool is_first = false;
    };

    Membership join(const Scenario& scenario, const Collective& collective, const LinkUse& use);
    void clear() { pools_.clear(); }

private:
    using Key = std::tuple<std::uint32_t, Operation, Algorithm, Protocol, std::uint32_t, std::uint32_t, Bytes,
                           std::uint32_t, Time, Time, std::uint64_t>;
    std::map<Key, SamplePool> pools_;
};

/// What is known of one collective.
class RepeatLearner {
public:
    /// The collective is to run this many times, in a job that takes at least `job_s` seconds.
    RepeatLearner(RepeatKinds::Membership kind, double runs, double job_s, double payload)
        : kind_(kind), runs_(runs), job_s_(job_s), payload_(payload) {}

    /// Returns null if the next run must go as packets.
    const RepeatFit* fit() const { return fit_.get(); }
    /// Returns whether a sample has come after the first, which met fresh firmware.
    bool is_warm() const { return samples_taken_ > 1; }

    void add_sample(RepeatSample sample, bool is_audit, AuditTally& audits);
    /// Notes a run that went as packets for the sake of others, and gave no sample.
    void add_unsampled_run();
    /// Notes a run that was drawn. Returns whether an audit is now due.
    bool add_drawn_run(Time duration, double share);
    /// Decides what the next run draws from, given the runs that are done and the seconds that they took.
    void plan(double runs_done, double elapsed_s);

private:
    double tolerance() const;
    bool agrees_with_kind() const;
    SamplePool& pool_in_use() { return uses_kind_ ? *kind_.pool : own_; }

    RepeatKinds::Membership kind_;
    double runs_;
    double job_s_;
    double payload_;
    SamplePool own_;
    std::shared_ptr<const RepeatSample> latest_;
    std::uint64_t samples_taken_ = 0;
    std::shared_ptr<const RepeatFit> fit_;
    bool uses_kind_ = false;
    /// The runs that were drawn at a share that no sample covers have taken this long since the last sample.
    double uncovered_s_ = 0;
};

}  // namespace pcclab
