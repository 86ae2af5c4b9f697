// How the settings divide one switch's buffer among its ports.
#pragma once

#include <string>
#include <vector>

#include "switch/switch_settings.hpp"
#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// Describes the traffic that the buffers must be ready for.
struct TrafficShape {
    Bytes largest_frame;
    std::uint32_t priorities = 1;
};

struct PortPlan {
    bool operator==(const PortPlan&) const = default;

    Ecn ecn;
    double alpha = 0;
    std::optional<Bytes> threshold;
    Bytes headroom;
    Bytes credit_buffer;
    /// This is 0 if the port uses the shared buffer.
    Bytes queue;
};

struct SwitchPlan {
    std::vector<PortPlan> ports;
    /// This much of the buffer is left after every port's reserve and headroom.
    Bytes shared;
};

/// Where the headroom would leave next to nothing to share, it is scaled down to half of the buffer.
SwitchPlan plan_switch(const Wiring& wiring, NodeId node, const SwitchSettings& settings,
                       TrafficShape traffic);

/// Returns the plan of a port while it runs at `rate`, before any scaling of its headroom.
PortPlan plan_port(const Wiring& wiring, PortId port, Rate rate, const SwitchSettings& settings,
                   TrafficShape traffic);

/// Returns what can still arrive once a pause is due: a round trip, and the frames that either end has begun.
Bytes needed_headroom(const Link& link, Bytes largest_frame);

/// Returns the reserve and headroom of the switch that needs most.
Bytes most_set_aside(const Wiring& wiring, const SwitchSettings& settings, TrafficShape traffic);

/// Warns of settings that will drop packets under PFC, or pause before they mark. Each kind is reported once.
std::vector<std::string> buffer_warnings(const Wiring& wiring, const SwitchSettings& settings,
                                         TrafficShape traffic);

}  // namespace pcclab::fabric
