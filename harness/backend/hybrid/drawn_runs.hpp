// Times the runs of collectives that follow a draw, and lets their ranks go.
#pragma once

#include <deque>
#include <map>

#include "backend/hybrid/drawn_usage.hpp"
#include "backend/hybrid/hybrid_server.hpp"

namespace pcclab {

class DrawnRuns {
public:
    DrawnRuns(std::deque<HybridServer>& servers, DrawnUsage& usage, Time window)
        : servers_(servers), usage_(usage), window_(window) {}

    /// From here on the run's draw decides when its ranks leave. Call it again when the run's speed changes.
    void follow(ActivityRun& run);
    void stop_following(ActivityRun& run);

    /// A rank is released at the start of the window in which it leaves.
    Time next_visit() const { return due_.empty() ? never : due_.begin()->first.first / window_ * window_; }
    /// Releases ranks until a run has released all of its own. Returns that run and when its last rank
    /// leaves, or null if no more is due.
    std::pair<ActivityRun*, Time> release_due(Time now);
    /// Returns when the last of the releases that are next is due.
    Time busy_until() const { return due_.empty() ? Time{} : due_.rbegin()->first.first; }
    /// Brings the accounts of the runs that are not on packets up to `now`.
    void catch_up(Time now) const;

    void list_state(auto& state) { state(due_); }

private:
    void schedule(ActivityRun& run);

    std::deque<HybridServer>& servers_;
    DrawnUsage& usage_;
    Time window_;
    /// The key is the time of the run's next release, and its serial number.
    std::map<std::pair<Time, std::uint64_t>, ActivityRun*> due_;
};

}  // namespace pcclab
