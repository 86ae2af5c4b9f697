// Which runs contend for which links. Runs that a chain of contended links joins form a partition, and one
// partition is taken to have no effect on another.
#pragma once

#include <functional>
#include <vector>

#include "backend/hybrid/activity.hpp"

namespace pcclab {

class LinkSharing {
public:
    explicit LinkSharing(const fabric::Fabric& fabric) : fabric_(fabric), links_(fabric.wiring().ports()) {}

    void add(ActivityRun& run, Time now);
    void remove(ActivityRun& run, Time now);

    /// Returns the share of its speed alone that the run would have, if QPs shared each link equally.
    double share_of(const ActivityRun& run) const;
    /// Returns the mean overload of one of the run's links, by its index, from the run's coming until `now`.
    /// An overload is the share of what can be sent towards a link that it cannot carry.
    double overload_of(const ActivityRun& run, std::size_t link, Time now) const;
    /// Returns the other collectives that contend with the run.
    std::vector<ActivityRun*> neighbours_of(ActivityRun& run);
    /// These two search further. The second appends the neighbours that the search does not know yet.
    void begin_search(std::span<ActivityRun* const> known);
    void add_neighbours(const ActivityRun& run, std::vector<ActivityRun*>& found);
    /// Returns whether more can be sent towards one of the run's links than it carries.
    bool is_congested(const ActivityRun& run) const;
    /// Returns whether a flow contends with the run.
    bool meets_flow(const ActivityRun& run) const;
    /// Returns whether this traffic would contend with a collective that needs packets.
    bool would_meet_need(const LinkUse& use) const;
    /// Returns the run's partition, or nothing as soon as a member is found that `admits` refuses.
    std::vector<ActivityRun*> partition_of(ActivityRun& run,
                                           const std::function<bool(const ActivityRun&)>& admits);
    /// Returns whether a run that contends with this one has come or gone after `time`.
    bool changed_after(const ActivityRun& run, Time time) const;

    /// These two return the run's part of the traffic on each of its links. The first goes by the loads of
    /// the moment. The second is 1 where the run has been alone since its start, and elsewhere negative.
    std::vector<double> parts_by_load(const ActivityRun& run) const;
    std::vector<double> parts_if_alone(const ActivityRun& run) const;

    /// A run is suspended while a steady span of it is skipped.
    void set_suspended(ActivityRun& run, bool is_suspended);
    /// Returns a list that has every suspended run that contends with this one. It may have others, and
    /// repeats.
    std::vector<const ActivityRun*> suspended_beside(const ActivityRun& run) const;

    void list_state(auto& state) {
        state.each(links_);
        state(mark_);
    }

private:
    struct Link {
        struct User {
            ActivityRun* run;
            /// This is the link's index among those of the run.
            std::uint32_t index;
        };

        std::size_t users() const { return collectives.size() + flows.size(); }
        void update_overload(Time now) { overload.set_rate(now, demand > 1 ? 1 - 1 / demand : 0); }
        std::vector<User>& list_for(const ActivityRun& run) {
            return run.activity.collective != nullptr ? collectives : flows;
        }

        /// Flows are kept apart, since a link may have thousands that nothing needs to look through.
        std::vector<User> collectives;
        std::vector<User> flows;
        double demand = 0;
        double load = 0;
        double qps = 0;
        StepIntegral overload;
        std::uint32_t suspended = 0;
        std::uint64_t mark = 0;
        /// A user last came or went at these times, while the link was shared, and while it was contended.
        Time shared_change{-1};
        Time contended_change{-1};
    };

    bool is_contended(fabric::PortId port) const;
    void note_change(fabric::PortId port, Time now);

    const fabric::Fabric& fabric_;
    std::vector<Link> links_;
    std::uint64_t mark_ = 0;
};

}  // namespace pcclab
