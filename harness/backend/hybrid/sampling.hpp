// Turns the runs that end into what is known of their collectives.
#pragma once

#include "backend/hybrid/link_sharing.hpp"

namespace pcclab {

class Sampling {
public:
    Sampling(const Deployment& deployment, const LinkSharing& sharing, SkipLedger& ledger,
             AuditTally& audits);

    /// Works out a collective's use of the links, if that is not known, and gives it a learner if it can be
    /// drawn.
    void prepare(Activity& activity);
    /// Forgets all that was learnt, since the fabric has changed at `now`. Call forget() for each activity
    /// too.
    void restart(Time now);
    void forget(Activity& activity);

    /// Call this when a run on packets is under way from its start.
    void begin_sample(ActivityRun& run, Time now);
    /// These two take a run that has ended at `end`, and plan its collective's next.
    void end_on_packets(ActivityRun& run, Time end, Time now);
    void end_drawn(ActivityRun& run, Time end);
    /// Books a share of a run as skipped.
    static void add_drawn_part(Activity& activity, double part, Time end);

private:
    RepeatSample sample_of(const ActivityRun& run, Time end) const;
    double mean_pacing(const Activity& activity) const;
    void add_usage(ActivityRun& run, Time now);
    void plan(Activity& activity, Time now);

    const Deployment& deployment_;
    const LinkSharing& sharing_;
    SkipLedger& ledger_;
    AuditTally& audits_;
    RepeatKinds kinds_;
    /// Each job takes at least this many seconds.
    std::vector<double> least_job_s_;
    bool links_lose_packets_ = false;
};

}  // namespace pcclab
