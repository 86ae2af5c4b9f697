#include "switch/switch_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "link/packet.hpp"
#include "units/quantity_text.hpp"

namespace pcclab::fabric {
namespace {

Bytes scaled(Bytes size, double factor) {
    return Bytes{static_cast<std::int64_t>(static_cast<double>(size.count()) * factor)};
}

const PortSettings& settings_for(const Wiring& wiring, PortId port, const SwitchSettings& settings) {
    const PortSettings* chosen = &settings.ports;
    for (const PortRule& rule : settings.rules) {
        if (rule.matches(wiring, port)) chosen = &rule.settings;
    }
    return *chosen;
}

std::vector<PortPlan> plan_ports(const Wiring& wiring, NodeId node, const SwitchSettings& settings,
                                 TrafficShape traffic) {
    std::vector<PortPlan> plans;
    for (PortId port = wiring.first_port(node); port < wiring.first_port(node + 1); ++port)
        plans.push_back(plan_port(wiring, port, wiring.link(port).rate, settings, traffic));
    return plans;
}

Bytes set_aside(const std::vector<PortPlan>& ports, const SwitchSettings& settings, TrafficShape traffic) {
    Bytes total;
    for (const PortPlan& port : ports) total += (port.headroom + settings.reserve) * traffic.priorities;
    return total;
}

/// Returns where a lone ingress port pauses: at the use for which use = alpha (shared - use).
Bytes lone_pause_point(const PortPlan& port, const SwitchPlan& plan, const SwitchSettings& settings) {
    return settings.reserve + port.threshold.value_or(scaled(plan.shared, port.alpha / (1 + port.alpha)));
}

}  // namespace

PortPlan plan_port(const Wiring& wiring, PortId port, Rate rate, const SwitchSettings& settings,
                   TrafficShape traffic) {
    const PortSettings& own = settings_for(wiring, port, settings);
    const Link& link = wiring.link(port);
    const Bytes one_way = link.rate.bytes_in(link.delay);
    PortPlan plan{own.ecn, own.pfc_alpha, own.pfc_threshold};
    for (std::int64_t bps = link.rate.bps(); bps > wiring.link(0).rate.bps() && 2 * plan.alpha <= 1; bps /= 2)
        plan.alpha *= 2;
    if (settings.flow_control == FlowControl::pfc)
        plan.headroom =
            own.headroom.value_or(std::max(one_way * 3, needed_headroom(link, traffic.largest_frame)));
    const Bytes credits = settings.credit_buffer.value_or(one_way * 4 + traffic.largest_frame * 8);
    plan.credit_buffer = std::clamp(credits, traffic.largest_frame * 2, 1_GB);
    if (!settings.marks_at_last_hop && wiring.peer(port) < wiring.endpoints()) plan.ecn.enabled = false;
    if (settings.queue) {
        const double share = rate.gbps() / wiring.link(0).rate.gbps();
        plan.queue = std::max(scaled(*settings.queue, share), traffic.largest_frame);
        plan.ecn.kmin = scaled(plan.ecn.kmin, share);
        plan.ecn.kmax = scaled(plan.ecn.kmax, share);
    }
    return plan;
}

Bytes needed_headroom(const Link& link, Bytes largest_frame) {
    return link.rate.bytes_in(link.delay) * 2 + largest_frame * 3 + Bytes{link_frame_bytes} * data_priorities;
}

SwitchPlan plan_switch(const Wiring& wiring, NodeId node, const SwitchSettings& settings,
                       TrafficShape traffic) {
    SwitchPlan plan{plan_ports(wiring, node, settings, traffic)};
    const Bytes wanted = set_aside(plan.ports, settings, traffic);
    plan.shared = settings.buffer - wanted;
    if (plan.shared < settings.buffer / 32) {
        plan.shared = settings.buffer / 2;
        for (PortPlan& port : plan.ports) {
            port.headroom = scaled(port.headroom, plan.shared.bits() / wanted.bits());
        }
    }
    return plan;
}

Bytes most_set_aside(const Wiring& wiring, const SwitchSettings& settings, TrafficShape traffic) {
    Bytes most;
    for (NodeId node = wiring.topology().hosts; node < wiring.topology().nodes(); ++node) {
        most = std::max(most, set_aside(plan_ports(wiring, node, settings, traffic), settings, traffic));
    }
    return most;
}

std::vector<std::string> buffer_warnings(const Wiring& wiring, const SwitchSettings& settings,
                                         TrafficShape traffic) {
    if (settings.flow_control != FlowControl::pfc) return {};
    std::string short_headroom;
    Bytes worst_shortfall;
    std::string late_marks;
    for (NodeId node = wiring.topology().hosts; node < wiring.topology().nodes(); ++node) {
        const SwitchPlan plan = plan_switch(wiring, node, settings, traffic);
        for (std::uint32_t i = 0; i < plan.ports.size(); ++i) {
            const PortId id = wiring.first_port(node) + i;
            const PortPlan& port = plan.ports[i];
            const Bytes needed = needed_headroom(wiring.link(id), traffic.largest_frame);
            // One long link can take the headroom of all its switch's ports, so the worst is the one to name.
            if (needed - port.headroom > worst_shortfall) {
                worst_shortfall = needed - port.headroom;
                short_headroom = fmt::format(
                    "{}, on a link of {} and {}, has {} of PFC headroom and needs {}, so it may drop "
                    "packets; "
                    "raise switch.headroom or switch.buffer",
                    wiring.name_of(id), rounded_text(wiring.link(id).rate),
                    rounded_text(wiring.link(id).delay), rounded_text(port.headroom), rounded_text(needed));
            }
            const Bytes pause_point = lone_pause_point(port, plan, settings);
            if (late_marks.empty() && port.ecn.enabled && port.ecn.kmin > pause_point) {
                late_marks = fmt::format(
                    "{} starts ECN marking at {}, above its PFC threshold of {}, so pauses may come before "
                    "any CNP; "
                    "lower switch.ecn.kmin or raise switch.buffer",
                    wiring.name_of(id), rounded_text(port.ecn.kmin), rounded_text(pause_point));
            }
        }
    }
    std::vector<std::string> warnings{short_headroom, late_marks};
    std::erase(warnings, "");
    return warnings;
}

}  // namespace pcclab::fabric
