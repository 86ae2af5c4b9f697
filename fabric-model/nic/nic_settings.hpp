#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cluster/cluster_settings.hpp"
#include "runtime/firmware.hpp"
#include "runtime/host_call.hpp"
#include "topology/topology.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

enum class Recovery : std::uint8_t { go_back_n, selective };
/// What one firmware context covers.
enum class FlowScope : std::uint8_t { qp, destination };
/// How a mark gets back to the sender: in a CNP, or as a flag on the marked packet's ACK.
enum class MarkEcho : std::uint8_t { cnp, ack };
/// `unpaused` is the data's priority in the switches, but a paused NIC still sends it.
enum class AckClass : std::uint8_t { data, unpaused, control };

/// What a probe brings back: timestamps, or the state of a switch on its way.
enum class ProbeKind : std::uint8_t { rtt, telemetry };

/// Something that hosts ask of their firmware during the run.
struct TimedCall {
    Time at;
    /// In rising order.
    std::vector<std::uint32_t> hosts;
    /// It is for this firmware, and not for another that a restart has brought in.
    std::shared_ptr<const cores::Image> image;
    cores::HostCall call;
};

/// The firmware for the NIC of a host, given that NIC's port rates.
using FirmwareSource = std::function<std::shared_ptr<const cores::Firmware>(HostId, std::span<const Rate>)>;

struct NicSettings {
    Bytes largest_frame() const { return std::max({mtu + header, ack_size, cnp_size}); }

    Bytes mtu = 4096_B;
    /// Sizes on the wire, with preamble and gap. These are RoCEv2's over IPv4. A probe is the size of a CNP.
    Bytes header = 82_B;
    Bytes ack_size = 86_B;
    Bytes cnp_size = 98_B;

    /// A QP sends whole packets back to back until it has sent this much payload.
    Bytes burst = 8_KiB;
    /// Until the firmware first answers. By default the port's rate.
    std::optional<Rate> initial_rate;
    /// A cap on each QP's unacknowledged payload.
    std::optional<Bytes> window;
    /// In place of that, each QP's cap is the bandwidth-delay product of its own path.
    bool window_per_path = false;
    /// Without pacing, a rate acts only through a window that follows it.
    bool pacing = true;
    /// Scales the window by the QP's share of the port's rate.
    bool window_follows_rate = false;
    FlowScope flow = FlowScope::qp;

    /// In packets. The end of a message is always acknowledged.
    std::uint32_t ack_every = 4;
    AckClass ack_class = AckClass::data;
    MarkEcho mark_echo = MarkEcho::cnp;
    /// The least time between two CNPs of one QP.
    Time cnp_interval = 1us;
    Time cnp_delay{};

    Recovery recovery = Recovery::go_back_n;
    /// Doubles with each retry.
    Time timeout = 5ms;
    std::uint32_t retries = 7;
    /// How long a gap in the sequence may last before it counts as a loss.
    Time reorder_wait{};

    /// What every NIC's clock reads at time 0. By default each has its own, drawn from the seed.
    std::optional<Time> clock_offset;
    cores::ClusterSettings cluster;

    ProbeKind probe = ProbeKind::rtt;
    /// If set, the program that answers probes on a NIC with these ports.
    std::function<std::shared_ptr<const cores::Firmware>(std::span<const Rate>)> notification_point;
    /// In the order of their times.
    std::vector<TimedCall> calls;
};

}  // namespace pcclab::fabric
