// The settings of the NICs, as a scenario's [nic] table gives them.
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

enum class TransportKind : std::uint8_t { roce, uet };
enum class Recovery : std::uint8_t { go_back_n, selective };
/// Says what one firmware context covers.
enum class FlowScope : std::uint8_t { qp, destination };
/// Says how a mark gets back to the sender: in a CNP, or as a flag on the marked packet's ACK.
enum class MarkEcho : std::uint8_t { cnp, ack };
/// Says whose CNPs `cnp_interval` keeps apart: one QP's, those to one sender, or all that a port sends.
enum class CnpScope : std::uint8_t { qp, destination, port };
/// Says which priority ACKs take. With `unpaused` they have the data's priority in the switches, but a paused
/// NIC still sends them.
enum class AckClass : std::uint8_t { data, unpaused, control };

/// Says what a probe brings back: timestamps, or the state of a switch on its way.
enum class ProbeKind : std::uint8_t { rtt, telemetry };

/// A call that some hosts make to their firmware during the run.
struct TimedCall {
    Time at;
    /// The hosts are in rising order.
    std::vector<std::uint32_t> hosts;
    /// The call is for this firmware, and not for another that a restart has brought in.
    std::shared_ptr<const cores::Image> image;
    cores::HostCall call;
};

/// Returns the firmware for the NIC of a host, given that NIC's port rates.
using FirmwareSource = std::function<std::shared_ptr<const cores::Firmware>(HostId, std::span<const Rate>)>;

/// The settings that only the UET transport has.
struct UetSettings {
    /// A QP's packets take this many entropy values, which is a power of two.
    std::uint32_t entropies = 64;
    /// A receiver sends a SACK when this much has come since the last.
    Bytes ack_bytes = 16_KiB;
    /// A QP has this window until firmware sets one. It is also its first credit, and the most that it holds.
    Bytes initial_window;
    Time resend_timeout{};
    /// Senders need credit, which firmware grants at the receiver.
    bool credits = false;
    std::uint32_t planes = 1;
};

struct NicSettings {
    Bytes largest_frame() const { return std::max({mtu + header, ack_size, cnp_size}); }
    bool restarts_slowly() const { return slow_restart && mark_echo == MarkEcho::cnp; }

    bool is_uet() const { return transport == TransportKind::uet; }

    TransportKind transport = TransportKind::roce;
    UetSettings uet;
    /// This is the fabric's longest idle round trip. It is known only if a QP may have a window.
    Time round_trip{};

    Bytes mtu = 4096_B;
    /// These sizes are on the wire, with preamble and gap, and are RoCEv2's over IPv4. A probe is the size of
    /// a CNP.
    Bytes header = 82_B;
    Bytes ack_size = 86_B;
    Bytes cnp_size = 98_B;

    /// A QP sends whole packets back to back until it has sent this much payload.
    Bytes burst = 8_KiB;
    /// A flow has this rate until the firmware first answers. The default is the port's rate.
    std::optional<Rate> initial_rate;
    /// The window caps each QP's unacknowledged payload.
    std::optional<Bytes> window;
    /// If set, each QP's window is the bandwidth-delay product of its own path.
    bool window_per_path = false;
    /// Software keeps at most this much posted on a QP and not yet acknowledged, unless it is 0. The default
    /// is that of perftest: 128 writes of 64 KiB.
    Bytes send_queue = 8_MiB;
    /// Without pacing, a rate acts only through a window that follows it.
    bool pacing = true;
    /// If set, the window is scaled by the QP's share of the port's rate.
    bool window_follows_rate = false;
    FlowScope flow = FlowScope::qp;

    /// A QP asks for an ACK after this many packets, and at the end of each message.
    std::uint32_t ack_every = 4;
    AckClass ack_class = AckClass::data;
    MarkEcho mark_echo = MarkEcho::cnp;
    /// Two CNPs of one scope are at least this far apart.
    Time cnp_interval = 1us;
    CnpScope cnp_scope = CnpScope::qp;
    Time cnp_delay{};

    Recovery recovery = Recovery::go_back_n;
    /// Under selective repeat a QP has at most this many packets unacknowledged, unless it is 0. The default
    /// was measured on a BlueField-3.
    std::uint32_t selective_window = 512;
    /// These are the ACK timeout and the retry count of verbs, with the defaults of NCCL 2.23 and later. A
    /// timeout of 0 is infinite. RetrySchedule says how they act.
    Time timeout = 4096ns * (1 << 20);
    std::uint32_t retries = 7;
    /// Adaptive retransmission starts from this timeout, unless it is 0.
    Time adaptive_timeout = 4ms;
    /// A gap in the sequence counts as a loss once it has lasted this long.
    Time reorder_wait{};
    /// A gap that lasts is reported again after this time, unless it is 0.
    Time nak_interval{};
    /// A sender takes this long to act on a NAK.
    Time nak_delay{};
    /// Under slow restart, each NAK and each timeout also gives the sender a CNP.
    bool slow_restart = true;

    /// With noise, the host's bus, the timers and the probes jitter.
    bool has_noise = true;
    /// Every NIC's clock reads this at time 0. By default each has its own offset, drawn from the seed.
    std::optional<Time> clock_offset;
    cores::ClusterSettings cluster;

    ProbeKind probe = ProbeKind::rtt;
    /// Two probes of one flow leave at least this far apart.
    Time probe_interval{};
    /// The two NICs add this to a probe's round trip, and with noise a random time whose mean is the jitter.
    /// The default jitter is the deviation that was measured between two BlueField-3s with no queue.
    Time probe_delay{};
    Time probe_jitter = 300ns;
    /// If set, this returns the firmware that answers probes on a NIC with these port rates.
    std::function<std::shared_ptr<const cores::Firmware>(std::span<const Rate>)> notification_point;
    /// The calls are in the order of their times.
    std::vector<TimedCall> calls;
};

}  // namespace pcclab::fabric
