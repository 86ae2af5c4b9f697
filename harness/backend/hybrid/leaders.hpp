// Lets one collective go through its firmware's long transient for all that are like it.
//
// A collective's time is often level long before its firmware's rates have come to rest, and only packets can
// show whether it stays so. Where several have begun in the same way, one goes on as packets, as their
// leader. The others are drawn from their own samples, and take up the leader's usage as it moves.
//
// If the leader's time moves, a follower had best go on as packets too, since chance has a part in where each
// comes to rest. But its firmware has not aged meanwhile, and would get there late. So one that has been
// drawn for long stays a follower, and its time moves as the leader's does.
#pragma once

#include "backend/hybrid/activity.hpp"

namespace pcclab {

class Leaders {
public:
    explicit Leaders(const Scenario& scenario) : scenario_(scenario) {}

    /// Sets or clears the leader of a collective that has a learner.
    void choose_for(Activity& activity, double runs_done);
    /// Returns how many times as long as its samples a follower would take at its leader's age. It is 1 for
    /// any other collective, and where the change is within the noise.
    static double time_factor_of(const Activity& activity);
    /// Returns the collective whose usage stands for this one's. A follower's own knows its links better, so
    /// it serves until the leader's has moved.
    static const Activity& source_of_usage(const Activity& activity);
    void clear() { families_.clear(); }

    void list_state(auto& state) { state(families_); }

private:
    /// Collectives of a family have the same firmware, operation, size, ranks and number of runs. Their
    /// samples must show that they are alike in the rest.
    using Family = std::tuple<std::uint64_t, Operation, Bytes, std::uint32_t, double>;

    const Scenario& scenario_;
    /// The members are in the order in which they first asked. Among those of one age, the first leads.
    std::map<Family, std::vector<const Activity*>> families_;
};

}  // namespace pcclab
