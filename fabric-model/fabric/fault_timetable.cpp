#include "fabric/fault_timetable.hpp"

#include <algorithm>

namespace pcclab::fabric {

FaultTimetable::FaultTimetable(Fabric& fabric, std::vector<Fault> faults)
    : fabric_(fabric),
      faults_(std::move(faults)),
      reroute_delay_(fabric.settings().switches.reroute_delay),
      next_visit_(next_fault_change(faults_, reroute_delay_, Time{-1})),
      routed_around_(fabric.wiring().topology().links.size()) {}

/// A fault that recurs for ever would excuse any stall, so it counts only up to the end of the first
/// occurrence that starts after the fabric fell quiet.
Time FaultTimetable::acts_until(Time quiet_since) const {
    Time latest{};
    for (const Fault& fault : faults_) {
        const Time start = fault.start_before(fault.recurs_for_ever() ? quiet_since + fault.every : never);
        const Time end = fault.until == never ? start : start + (fault.until - fault.at);
        latest = std::max(latest, fault.impairment.is_down ? end + reroute_delay_ : end);
    }
    return latest;
}

void FaultTimetable::visit(Time now) {
    next_visit_ = next_fault_change(faults_, reroute_delay_, now);
    impair_ports(now);
    reroute(now);
    for (const Fault& fault : faults_) {
        if (fault.action && (fault.starts_at(now) || fault.ends_at(now))) fault.action(fabric_, fault, now);
    }
    fabric_.refresh(now);
}

/// The devices have kept their impairments.
void FaultTimetable::resume_at(Time time) {
    next_visit_ = next_fault_change(faults_, reroute_delay_, time - Time{1});
    if (time != Time{}) reroute(time - Time{1});
}

/// Routes follow the fabric as it was a delay ago. What is down from the start is known from the start.
void FaultTimetable::reroute(Time now) {
    std::vector<bool> down = links_down(fabric_.wiring(), faults_, std::max(now - reroute_delay_, Time{}));
    if (down == routed_around_) return;
    routed_around_ = down;
    fabric_.set_routes(std::make_shared<const Routes>(fabric_.wiring(), std::move(down)));
}

void FaultTimetable::impair_ports(Time now) {
    const Wiring& wiring = fabric_.wiring();
    std::vector<PortImpairment> impairments(wiring.ports());
    for (const Fault& fault : faults_) {
        if (!fault.is_active(now)) continue;
        for (const PortId port : fault.ports) impairments[port] += fault.impairment;
    }
    for (PortId id = 0; id < wiring.ports(); ++id) {
        if (!fabric_.owns(id)) continue;
        const PortImpairment& impairment = impairments[id];
        const Link& link = wiring.link(id);
        fabric_.device_at(id).set_loss(fabric_.local(id),
                                       impairment.is_down ? 1 : chance_of_either(link.loss, impairment.loss));
        const Rate rate =
            std::clamp(Rate{std::llround(static_cast<double>(link.rate.bps()) * impairment.rate_share)},
                       slowest_link, impairment.rate_limit);
        fabric_.port(id).set_rate(rate);
        fabric_.port(id).set_storm(now, impairment.sends_pause_storm);
        if (id >= wiring.endpoints()) {
            if (const FabricSettings& settings = fabric_.settings(); settings.switches.queue)
                fabric_.switch_at(id).resize_queue(
                    fabric_.local(id), plan_port(wiring, id, rate, settings.switches, settings.traffic()));
            fabric_.switch_at(id).set_marking(fabric_.local(id), !impairment.stops_marking);
        } else if (Nic& nic = fabric_.nic_at(id); nic.first_endpoint() == id) {
            nic.set_feedback_loss({impairment.cnp_loss, impairment.probe_loss});
            nic.set_cnp_storm(now, impairment.cnp_storm_interval);
        }
    }
}

}  // namespace pcclab::fabric
