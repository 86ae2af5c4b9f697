// Turns the runs that end into what is known of their collectives.
#pragma once

#include "backend/hybrid/drawn_usage.hpp"
#include "backend/hybrid/leaders.hpp"
#include "backend/hybrid/link_sharing.hpp"
#include "backend/hybrid/long_runs.hpp"

namespace pcclab {

class Sampling {
public:
    Sampling(Deployment& deployment, const LinkSharing& sharing, SkipLedger& ledger, DrawnUsage& drawn_usage,
             AuditTally& audits);

    ErrorBudget error_budget_of(const Collective& collective, const CollectiveSet& set) const;
    /// Works out a collective's use of the links, if that is not known, and gives it a learner if it can be
    /// drawn.
    void prepare(Activity& activity);
    /// Forgets all that was learnt, since the fabric has changed at `now`. Call forget() for each activity
    /// too.
    void restart(Time now);
    void forget(Activity& activity);

    /// Call this when a run on packets is under way from its start.
    void begin_sample(ActivityRun& run, Time now);
    /// Call this when a run that has a draw is under way.
    void begin_drawn(ActivityRun& run);
    /// These two take a run that has ended at `end`, and plan its collective's next.
    void end_on_packets(ActivityRun& run, Time end, Time now);
    void end_drawn(ActivityRun& run, Time end);
    /// Call this when a run stops sending with this share of its payload sent or drawn, before that is
    /// booked.
    void leave_packets(const ActivityRun& run, double part);
    /// Call this at each observation of a long run that needs packets.
    void note_part(const LongRuns::Due& due, Time now);
    /// Returns the sample that a long run's estimate stands for. The collective learns from it too, if the
    /// run has been on packets from its start.
    std::shared_ptr<const RepeatSample> sample_part(const LongRuns::Due& due, Time now);
    /// The first is for a run that has ended. The second takes it to go on as in the part that is done.
    RepeatSample sample_of(const ActivityRun& run, Time end) const;
    RepeatSample sample_so_far(const ActivityRun& run, double part, Time now) const;

    /// Every activity of a collective must have a name. The kinds and the jobs' times get names.
    void list_state(State& state) {
        state.each(least_job_s_);
        for (const double& job_s : least_job_s_) state.name(job_s);
        state(kinds_, leaders_, audit_allowance_, last_audit_end_, audits_under_way_, forbids_drawing_);
    }

private:
    double mean_pacing(const Activity& activity) const;
    /// Returns how long the activity's job has run.
    Time age_of(const Activity& activity, Time now) const;
    PacketTransport& transport_of(const Connection& connection) const;
    Usage usage_of(const ActivityRun& run, double payload, Time now);
    /// Returns what the whole of a long run would add, of which this much has been delivered.
    Usage usage_of_whole(const ActivityRun& run, double payload, Time now);
    void end_audit(ActivityRun& run, Time end);
    void plan(Activity& activity, Time now);

    Deployment& deployment_;
    const LinkSharing& sharing_;
    SkipLedger& ledger_;
    DrawnUsage& drawn_usage_;
    AuditTally& audits_;
    RepeatKinds kinds_;
    Leaders leaders_;
    /// Each job takes at least this many seconds.
    std::vector<double> least_job_s_;
    /// This is 1 unless the scenario is large.
    double audit_scale_ = 1;
    /// Audits may take this much more payload as packets, with the runs that go along for their sake. The
    /// last one ended at the time below.
    double audit_allowance_ = 0;
    Time last_audit_end_{-1};
    std::size_t audits_under_way_ = 0;
    bool forbids_drawing_ = false;
};

}  // namespace pcclab
