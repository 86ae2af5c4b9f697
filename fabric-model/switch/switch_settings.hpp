// The settings of the switches, as a scenario's [switch] table gives them.
#pragma once

#include <optional>
#include <vector>

#include "topology/wiring.hpp"

namespace pcclab::fabric {

enum class FlowControl : std::uint8_t { pfc, credit, none, trim };
enum class Routing : std::uint8_t { ecmp, fixed, spray, adaptive, flowlet };
/// Says how a switch picks the next hop of a new flowlet.
enum class FlowletChoice : std::uint8_t { least_loaded, random };
enum class MarkOn : std::uint8_t { dequeue, enqueue };

/// The chance of a mark rises from 0 at `kmin` to `pmax` at `kmax`, and is 1 above that.
struct Ecn {
    bool operator==(const Ecn&) const = default;

    bool enabled = true;
    Bytes kmin = 100_KB;
    Bytes kmax = 1_MB;
    double pmax = 0.2;
};

/// These settings may differ from port to port.
struct PortSettings {
    Ecn ecn;
    /// A port may take this share of the buffer that is free, doubled (up to 1) for each doubling of its rate
    /// over the NICs'. Past that it pauses its peer, or with no flow control drops.
    double pfc_alpha = 0.125;
    /// If set, this fixed limit replaces that of `pfc_alpha`.
    std::optional<Bytes> pfc_threshold;
    /// Headroom takes what arrives after a pause is sent. By default there is enough to lose nothing.
    std::optional<Bytes> headroom;
};

/// A rule gives its settings to the ports that match it. Of several rules that match, the last holds.
struct PortRule {
    bool matches(const Wiring& wiring, PortId port) const {
        return (!tier || *tier == wiring.tier(wiring.node_of(port))) &&
               (!rate || *rate == wiring.link(port).rate);
    }

    std::optional<std::uint32_t> tier;
    std::optional<Rate> rate;
    PortSettings settings;
};

struct SwitchSettings {
    /// Tells whether a QP's data may take any of the equal paths, and not one that is known beforehand.
    bool moves_qps() const {
        return hashes_entropy || (routing != Routing::ecmp && routing != Routing::fixed);
    }

    Bytes buffer = 64_MB;
    FlowControl flow_control = FlowControl::pfc;
    Routing routing = Routing::ecmp;
    /// A QP starts a new flowlet when it has been silent for longer than this. Gangidi et al. (SIGCOMM 2024)
    /// saw almost no reordering from 256 us on.
    Time flowlet_gap = 256us;
    FlowletChoice flowlet_choice = FlowletChoice::least_loaded;
    /// With noise, packets that contend for the last room in a queue have equal chances. Without, the first
    /// to arrive has it.
    bool has_noise = true;
    MarkOn mark_on = MarkOn::dequeue;
    /// Each port and priority has this much buffer of its own.
    Bytes reserve = 4_KiB;
    /// A pause ends this far below where it began.
    Bytes resume_offset = 3_KiB;
    /// Under credits, each port and priority has this much buffer. The default is two round trips of the
    /// link.
    std::optional<Bytes> credit_buffer;
    /// If set, this limits each port's queue for each data priority, in place of the shared buffer. It and
    /// ECN's thresholds are then those of a port at a NIC's rate, and follow each port's own.
    std::optional<Bytes> queue;
    /// A switch that trims cuts a packet to this size, and has this limit for a port's expedited packets.
    Bytes trimmed_size;
    Bytes header_queue;
    /// Under UET the hash takes in each packet's entropy value.
    bool hashes_entropy = false;
    /// Where receivers give credit, the ports that lead to them do not mark.
    bool marks_at_last_hop = true;
    /// Routes change this long after a failure or a repair.
    Time reroute_delay = 1ms;
    PortSettings ports;
    std::vector<PortRule> rules;
};

}  // namespace pcclab::fabric
