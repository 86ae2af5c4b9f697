// Observes the long runs of collectives now and then, to move them off packets or back.
//
// Among neighbours that keep coming and going, a partition is never steady for long. But a run that matters
// little to its job can give a sample from a part of it, and be drawn from there on. A run that went as
// packets only for a neighbour's sake can go back to its draw once no neighbour needs packets. And a drawn
// run needs packets again if its neighbours come to leave it a share that no sample was near, or if
// it starts on fresh firmware in the most contended place that its kind has met.
#pragma once

#include <map>

#include "backend/hybrid/streams.hpp"

namespace pcclab {

class LongRuns {
public:
    /// The whole of a run would take this long at this share.
    struct Estimate {
        Time whole;
        double share;
    };

    /// A run that has much left to do. If it is drawn, it has left the shares of its samples.
    struct Due {
        ActivityRun* run;
        /// A run on packets has these. It has an estimate once enough of it has gone for a sample, and no
        /// streams while it is suspended.
        std::optional<Streams> streams;
        Streams::Progress progress;
        std::optional<Estimate> estimate;
    };

    LongRuns(Deployment& deployment, const std::deque<HybridServer>& servers, Time window)
        : deployment_(deployment), servers_(servers), window_(window) {}

    static bool is_long(const LinkUse& use);
    static bool can_watch(const Activity& activity);

    /// Call this when a run is under way, and again whenever it goes to packets or leaves them.
    void watch(ActivityRun& run, Time now);
    void forget(ActivityRun& run);

    Time next_visit() const { return due_.empty() ? never : due_.begin()->first.first; }
    /// Returns the next run on which there may be something to decide. It stays watched.
    std::optional<Due> take_due(Time now);

    void list_state(auto& state) { state(due_); }

private:
    struct Observation {
        Time time;
        /// This is the integral of the run's share over seconds.
        double share_s;
        /// A run on packets has its streams' progress, and the mean logarithm of their rates.
        std::vector<double> progress;
        double log_pacing = 0;
        /// These are the sums of the streams' positions and leads.
        double position = 0;
        double lead = 0;
    };
    struct Watched {
        ActivityRun* run;
        std::vector<Observation> observations;
    };

    Watched& schedule(Watched watched, Time now);
    static bool has_left_its_samples(Watched& watched, Time now);
    std::optional<Due> observe_packets(Watched& watched, Time now) const;
    static std::optional<Estimate> estimate(const ActivityRun& run,
                                            std::span<const Observation> observations);
    static double mean_share(std::span<const Observation> observations);
    static double slowest_speed(std::span<const Observation> observations);

    Deployment& deployment_;
    const std::deque<HybridServer>& servers_;
    Time window_;
    /// The key is the time of the run's next observation, and its serial number.
    std::map<std::pair<Time, std::uint64_t>, Watched> due_;
};

}  // namespace pcclab
