// Applies a scenario's faults to a fabric during the run.
#pragma once

#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/faults.hpp"
#include "fabric/observer.hpp"

namespace pcclab::fabric {

/// Starts and ends faults, and changes the routes after them, at times that are all known before the run.
class FaultTimetable final : public Observer {
public:
    FaultTimetable(Fabric& fabric, std::vector<Fault> faults);

    Time next_visit() const override { return next_visit_; }
    void visit(Time now) override;
    Time acts_until(Time quiet_since) const override;
    void resume_at(Time time) override;

private:
    void reroute(Time now);
    void impair_ports(Time now);

    Fabric& fabric_;
    std::vector<Fault> faults_;
    Time reroute_delay_;
    Time next_visit_;
    std::vector<bool> routed_around_;
};

}  // namespace pcclab::fabric
