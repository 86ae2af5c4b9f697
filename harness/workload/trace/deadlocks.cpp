#include "workload/trace/deadlocks.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"
#include "workload/trace/matching.hpp"

namespace pcclab {
namespace {

using Kind = TraceEvent::Kind;

/// Issues every rank's events with no regard to time. When a rank must wait, the rank that it waits for goes
/// next, so a deadlock shows as a rank that comes up twice.
class DeadlockBreaker {
public:
    explicit DeadlockBreaker(Trace& trace)
        : trace_(trace), matcher_(trace), ranks_(trace.ranks.size()), arrived_(trace.groups.size()) {
        for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank)
            ranks_[rank].places.resize(trace.ranks[rank].groups.size() + 1);
        for (std::uint32_t group = 0; group < trace.groups.size(); ++group) {
            const std::vector<TraceMatcher::Member>& members = matcher_.members(group);
            for (std::uint32_t place = 0; place < members.size(); ++place)
                ranks_[members[place].rank].places[members[place].slot] = place;
            if (!members.empty()) arrived_[group].resize(matcher_.count(members[0]));
        }
    }

    /// Returns how many deadlocks there were.
    std::size_t run() {
        std::size_t deadlocks = 0;
        for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
            enter({rank, events_of(rank).size()});
            while (!path_.empty()) {
                const Goal goal = path_.back();
                if (is_met(goal)) {
                    leave();
                } else if (const std::optional<Goal> blocker = first_blocker(goal.rank); !blocker) {
                    issue(goal.rank);
                } else if (!ranks_[blocker->rank].is_on_path) {
                    enter(*blocker);
                } else {
                    ++deadlocks;
                    for (; path_.back().rank != blocker->rank; leave())
                        issue_without_waiting(path_.back().rank);
                    issue_without_waiting(blocker->rank);
                }
            }
        }
        return deadlocks;
    }

private:
    /// A rank must have issued this many of its events.
    struct Goal {
        std::uint32_t rank;
        std::size_t events;
    };

    struct Progress {
        std::size_t issued = 0;
        /// The events that the next one waits for, of which the first `ended` are known to have ended.
        std::vector<std::uint32_t> awaited;
        std::size_t ended = 0;
        /// This many of them have been given to an event that was issued.
        std::size_t given = 0;
        bool is_on_path = false;
        /// The rank's place in the group of each slot.
        std::vector<std::uint32_t> places;
    };

    std::vector<TraceEvent>& events_of(std::uint32_t rank) {
        return trace_.scripts[trace_.ranks[rank].script].events;
    }
    bool is_met(Goal goal) const { return ranks_[goal.rank].issued >= goal.events; }

    void enter(Goal goal) {
        path_.push_back(goal);
        ranks_[goal.rank].is_on_path = true;
    }

    void leave() {
        ranks_[path_.back().rank].is_on_path = false;
        path_.pop_back();
    }

    /// A receive ends once its send is issued, and a collective once all of its ranks have issued it.
    std::optional<Goal> blocker_of(std::uint32_t rank, std::uint32_t index) {
        const TraceEvent& event = events_of(rank)[index];
        if (event.kind != Kind::receive && event.kind != Kind::collective) return std::nullopt;
        const std::uint32_t group = trace_.ranks[rank].groups[event.slot];
        const std::vector<TraceMatcher::Member>& members = matcher_.members(group);
        const std::uint32_t place = ranks_[rank].places[event.slot];
        if (event.kind == Kind::receive) {
            const TraceMatcher::Member& sender = members[event.peer];
            const Goal goal{
                sender.rank,
                matcher_.sends(sender, place)[matcher_.place_of(members[place].script, index)] + 1};
            return is_met(goal) ? std::nullopt : std::optional{goal};
        }
        const std::vector<std::uint32_t>& own = matcher_.collectives(members[place]);
        const auto k = static_cast<std::size_t>(std::ranges::lower_bound(own, index) - own.begin());
        for (std::uint32_t& next = arrived_[group][k]; next < members.size(); ++next) {
            const Goal goal{members[next].rank, matcher_.collectives(members[next])[k] + 1};
            if (!is_met(goal)) return goal;
        }
        return std::nullopt;
    }

    std::optional<Goal> first_blocker(std::uint32_t rank) {
        Progress& own = ranks_[rank];
        for (const std::uint32_t earlier : std::exchange(events_of(rank)[own.issued].after, {}))
            own.awaited.push_back(earlier);
        for (; own.ended < own.awaited.size(); ++own.ended) {
            if (const std::optional<Goal> blocker = blocker_of(rank, own.awaited[own.ended])) return blocker;
        }
        return std::nullopt;
    }

    /// The event waits for what has ended, and leaves the rest to a later event.
    void issue(std::uint32_t rank) {
        Progress& own = ranks_[rank];
        std::vector<std::uint32_t>& after = events_of(rank)[own.issued++].after;
        while (own.given < own.ended) after.push_back(own.awaited[own.given++]);
    }

    /// The sends that follow a send with no wait of their own are part of the same launch.
    void issue_without_waiting(std::uint32_t rank) {
        const std::vector<TraceEvent>& events = events_of(rank);
        const std::size_t& next = ranks_[rank].issued;
        do {
            issue(rank);
        } while (next < events.size() && events[next - 1].kind == Kind::send &&
                 events[next].kind == Kind::send && events[next].after.empty());
    }

    Trace& trace_;
    TraceMatcher matcher_;
    std::vector<Progress> ranks_;
    /// For each collective of each group, how many of the first members are known to have issued it.
    std::vector<std::vector<std::uint32_t>> arrived_;
    /// Each rank here waits for the next one.
    std::vector<Goal> path_;
};

}  // namespace

void break_deadlocks(Trace& trace) {
    const auto receives = [](const TraceScript& script) {
        return std::ranges::count(script.events, Kind::receive, &TraceEvent::kind) != 0;
    };
    if (trace.scripts.size() != trace.ranks.size() ||
        (trace.groups.size() < 2 && std::ranges::none_of(trace.scripts, receives))) {
        return;
    }
    if (const std::size_t deadlocks = DeadlockBreaker{trace}.run(); deadlocks != 0) {
        trace.remarks.push_back(
            "at " + counted(deadlocks, "point") +
            " ranks would wait for each other if their calls blocked, so those calls overlap");
    }
}

}  // namespace pcclab
