// The chain of computation and collectives that decides when a program ends.
//
// A run of a collective starts when its last rank arrives, so the path goes back from each run to the one
// that its last rank came from. Each rank holds on to the run that it last left. A branch that nobody holds
// is freed, and the old part of a long one is summed, so memory does not grow with the length of the run.
#pragma once

#include <map>
#include <memory>

#include "units/units.hpp"

namespace pcclab {

/// The time on a path. Its parts add up to the path's length.
struct PathTotals {
    struct InCollective {
        std::uint64_t runs = 0;
        Time time{};
    };
    struct OnRank {
        Time compute{};
        /// The other ranks of a collective waited for this much of that.
        Time late{};
    };

    /// The keys are the collective's id, and the member's index.
    std::map<std::uint32_t, InCollective> collectives;
    std::map<std::uint32_t, OnRank> ranks;
};

class State;
struct PathStep;

/// The point at which a rank left a run of a collective, or began the job if there is no step.
struct PathLink {
    /// Returns the totals of the path that ends here.
    PathTotals totals() const;
    void list_state(State& state);

    std::shared_ptr<PathStep> step;
    Time left{};
};

/// One run of a collective.
struct PathStep {
    /// Notes a rank's arrival. The order of the calls does not matter.
    void arrive(std::uint32_t rank_member, Time time, PathLink from);
    /// Call this once every rank has arrived. The others had typically waited this long for the last.
    void close(Time others_waited);

    std::uint32_t collective;
    /// These describe the last rank to arrive.
    std::uint32_t member = 0;
    Time start{-1};
    PathLink before;

    Time waited{};
    bool is_closed = false;
    /// About this many steps lie before this one, up to one that has `earlier`.
    std::uint32_t depth = 0;
    /// If this is set, it holds the whole path up to `start`, and `before` is empty.
    std::unique_ptr<const PathTotals> earlier;
};

}  // namespace pcclab
