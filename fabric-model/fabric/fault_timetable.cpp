#include "fabric/fault_timetable.hpp"

#include <algorithm>

namespace pcclab::fabric {
namespace {

/// The sum of the faults that are active on one port.
struct Impairment {
    double loss = 0;
    double rate_share = 1;
    Rate rate_limit = fastest_link;
    bool marks = true;
    bool pause_storm = false;
    Nic::FeedbackLoss feedback;
    Time cnp_storm = never;
};

double either(double a, double b) {
    return 1 - (1 - a) * (1 - b);
}

void add(Impairment& port, const Fault& fault) {
    switch (fault.kind) {
    case FaultKind::link_down:
    case FaultKind::switch_down:
        port.loss = 1;
        break;
    case FaultKind::link_loss:
        port.loss = either(port.loss, fault.amount);
        break;
    case FaultKind::link_slow:
        port.rate_share = std::min(port.rate_share, fault.amount);
        port.rate_limit = std::min(port.rate_limit, fault.rate.value_or(fastest_link));
        break;
    case FaultKind::ecn_off:
        port.marks = false;
        break;
    case FaultKind::cnp_loss:
        port.feedback.cnp = either(port.feedback.cnp, fault.amount);
        break;
    case FaultKind::probe_loss:
        port.feedback.probe = either(port.feedback.probe, fault.amount);
        break;
    case FaultKind::cnp_storm:
        port.cnp_storm = std::min(port.cnp_storm, fault.interval);
        break;
    case FaultKind::pause_storm:
        port.pause_storm = true;
        break;
    case FaultKind::firmware_restart:
        break;
    }
}

}  // namespace

FaultTimetable::FaultTimetable(Fabric& fabric, std::vector<Fault> faults)
    : fabric_(fabric), faults_(std::move(faults)), routed_around_(fabric.wiring().topology().links.size()) {
    for (Fault& fault : faults_) {
        if (fault.kind <= FaultKind::switch_down) {
            std::set<PortId> both_ends;
            for (const PortId port : fault.ports) both_ends.insert({port, fabric.wiring().peer(port)});
            fault.ports.assign(both_ends.begin(), both_ends.end());
        }
        for (const Time time : {fault.at, fault.until}) {
            if (time == never) continue;
            times_.insert(time);
            if (fault.cuts_links()) times_.insert(time + fabric.settings().switches.reroute_delay);
        }
    }
    if (!times_.empty()) last_time_ = *times_.rbegin();
}

void FaultTimetable::visit(Time now) {
    times_.erase(now);
    impair_ports(now);
    reroute(now);
    for (const Fault& fault : faults_) {
        if (fault.kind == FaultKind::firmware_restart) restart_firmware(fault, now);
    }
    fabric_.refresh(now);
}

/// Routes follow the fabric as it was a delay ago. What is down from the start is known from the start.
void FaultTimetable::reroute(Time now) {
    std::vector<bool> down = links_down(fabric_.wiring(), faults_,
                                        std::max(now - fabric_.settings().switches.reroute_delay, Time{}));
    if (down == routed_around_) return;
    routed_around_ = down;
    fabric_.set_routes(std::make_shared<const Routes>(fabric_.wiring(), std::move(down)));
}

void FaultTimetable::impair_ports(Time now) {
    const Wiring& wiring = fabric_.wiring();
    std::vector<Impairment> impairments(wiring.ports());
    for (const Fault& fault : faults_) {
        if (!fault.is_active(now)) continue;
        for (const PortId port : fault.ports) add(impairments[port], fault);
    }
    for (PortId id = 0; id < wiring.ports(); ++id) {
        const Impairment& impairment = impairments[id];
        const Link& link = wiring.link(id);
        fabric_.device_at(id).set_loss(fabric_.local(id), either(link.loss, impairment.loss));
        fabric_.port(id).set_rate(
            std::clamp(Rate{std::llround(static_cast<double>(link.rate.bps()) * impairment.rate_share)},
                       slowest_link, impairment.rate_limit));
        fabric_.port(id).set_storm(now, impairment.pause_storm);
        if (id >= wiring.endpoints()) {
            fabric_.switch_at(id).set_marking(fabric_.local(id), impairment.marks);
        } else if (Nic& nic = fabric_.nic_at(id); nic.first_endpoint() == id) {
            nic.set_feedback_loss(impairment.feedback);
            nic.responder().set_cnp_storm(now, impairment.cnp_storm);
        }
    }
}

/// With no `until`, the new firmware starts at once. Meanwhile each flow keeps its last rate.
void FaultTimetable::restart_firmware(const Fault& fault, Time now) {
    const Time starts = fault.until == never ? fault.at : fault.until;
    for (const Endpoint endpoint : fault.ports) {
        Nic& nic = fabric_.nic_at(endpoint);
        if (nic.first_endpoint() != endpoint) continue;
        if (now == fault.at) nic.cluster().stop(now);
        if (now == starts) {
            nic.cluster().start(now, fault.firmware(fabric_.wiring().node_of(endpoint),
                                                    fabric_.wiring().nic_rates(endpoint)));
        }
    }
}

}  // namespace pcclab::fabric
