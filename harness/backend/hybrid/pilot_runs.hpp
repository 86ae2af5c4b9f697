// Lets a few runs of a kind stand for the many that start before the kind is known.
//
// The gradient rings of a large job start together, and so do its first sends, so none could wait for
// another's sample. A few of them go as packets, as pilots. Each of the others follows one pilot: it is
// drawn, at the speed that its pilot has shown so far, and in the end from its pilot's sample.
#pragma once

#include <map>

#include "backend/hybrid/activity.hpp"

namespace pcclab {

class PilotRuns {
public:
    /// Returns whether the collective's runs may follow pilots while it has no fit.
    static bool suits(const Activity& activity);

    /// Call this when such a run is under way. Returns the sample that it is to be drawn from for now, or
    /// null if it is to be a pilot. One that must go as packets anyway is a pilot.
    std::shared_ptr<const RepeatSample> assign(ActivityRun& run, bool must_send);
    /// Takes a pilot's latest sample, and returns its followers. After the last sample the run is no pilot.
    std::vector<ActivityRun*> report(const ActivityRun& pilot, std::shared_ptr<const RepeatSample> sample,
                                     bool is_last);
    bool is_pilot(const ActivityRun& run) const;
    /// Call this when a run ends.
    void stop_following(const ActivityRun& run);
    void clear() { kinds_.clear(); }

    void list_state(auto& state) { state(kinds_); }

private:
    struct Pilot {
        /// This is the run's serial number, until it has given its last sample.
        std::optional<std::uint64_t> run;
        std::shared_ptr<const RepeatSample> sample;
        std::vector<ActivityRun*> followers;
    };
    struct OfKind {
        std::vector<Pilot> pilots;
        std::size_t runs_assigned = 0;
    };

    static const RepeatKind* kind_of(const ActivityRun& run) {
        return run.activity.learner ? run.activity.learner->kind() : nullptr;
    }

    std::map<const RepeatKind*, OfKind> kinds_;
};

}  // namespace pcclab
