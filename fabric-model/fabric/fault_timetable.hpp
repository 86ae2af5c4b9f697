// Applies a scenario's faults to a fabric during the run.
#pragma once

#include <set>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/faults.hpp"
#include "fabric/observer.hpp"

namespace pcclab::fabric {

/// Starts and ends faults, and changes the routes after them, at times that are all known before the run.
class FaultTimetable final : public Observer {
public:
    FaultTimetable(Fabric& fabric, std::vector<Fault> faults);

    Time next_visit() const override { return times_.empty() ? never : *times_.begin(); }
    void visit(Time now) override;
    Time acts_until() const override { return last_time_; }

private:
    void reroute(Time now);
    void impair_ports(Time now);

    Fabric& fabric_;
    std::vector<Fault> faults_;
    std::set<Time> times_;
    Time last_time_{};
    std::vector<bool> routed_around_;
};

}  // namespace pcclab::fabric
