// A packet as the fabric carries it: 24 bytes of headers, and no payload.
#pragma once

#include <cstdint>

#include "link/packet_kind.hpp"
#include "routing/routes.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

/// Priorities 0 to 7 carry data, take turns, and can be paused.
using Priority = std::uint8_t;
inline constexpr Priority data_priorities = 8;
inline constexpr Priority default_priority = 3;
/// Expedited packets have this priority. It is sent first, is never paused, and takes no shared buffer.
inline constexpr Priority control_priority = 8;

/// Returns the priority of a packet of this kind on a QP whose data has `qp_priority`.
constexpr Priority priority_for(PacketKind kind, Priority qp_priority) {
    return is_expedited(kind) ? control_priority : qp_priority;
}

/// A set of priorities, with a bit for each.
using PriorityMask = std::uint16_t;
constexpr PriorityMask bit_of(Priority priority) {
    return static_cast<PriorityMask>(1U << priority);
}
inline constexpr PriorityMask all_data_priorities = 0xff;

/// Names a QP among those between two ports. Its opener derives it from what the QP is for, never from when
/// it was opened, so that hashing does not depend on timing.
class QpLabel {
public:
    static constexpr int group_bits = 10;
    static constexpr int id_bits = 37;

    constexpr QpLabel() = default;
    constexpr explicit QpLabel(std::uint64_t bits) : bits_(bits) {}
    /// Delivered payload is totalled by `group`, except on a QP that only carries signals.
    constexpr QpLabel(std::uint32_t group, bool signals, std::uint64_t id)
        : bits_((std::uint64_t{group} << 1 | std::uint64_t{signals}) << id_bits | id) {}

    constexpr std::uint64_t bits() const { return bits_; }
    constexpr std::uint32_t group() const { return static_cast<std::uint32_t>(bits_ >> (id_bits + 1)); }
    constexpr bool signals() const { return (bits_ >> id_bits & 1) != 0; }
    constexpr std::uint64_t id() const { return bits_ & ((std::uint64_t{1} << id_bits) - 1); }
    bool operator==(const QpLabel&) const = default;

    void list_state(auto& state) { state(bits_); }

private:
    std::uint64_t bits_ = 0;
};

namespace packet_flag {
/// On data this is ECN's "congestion experienced", and on an ACK it is the echo of that.
inline constexpr std::uint8_t marked = 1;
inline constexpr std::uint8_t ack_request = 2;
inline constexpr std::uint8_t ends_message = 4;
/// The packet is a probe or its reply, and has a ProbeBody. Its `psn` is then the number of that body.
inline constexpr std::uint8_t has_body = 8;
/// UET has the rest. The first is on a packet that is sent again, and on the reply to one. The second says
/// that the switch before the receiver trimmed it. A reply is `delayed` if it tells nothing of the round
/// trip.
inline constexpr std::uint8_t repeated = 16;
inline constexpr std::uint8_t at_last_hop = 32;
inline constexpr std::uint8_t delayed = 64;
}  // namespace packet_flag

/// What `psn` and `extra` hold depends on the kind:
///
///   data          its PSN                       a RouteCode
///   probe         when it left                  a RouteCode
///   ack           the next PSN expected
///   nak           the first PSN missing         how many are; 0 means all from there on
///   probe_reply   when the probe left           when it arrived
///   pause                                       the priorities that are now paused
///   credit        a priority                    the bytes granted to it
///
/// Under UET, nic/uet/uet_wire.hpp has the layout of a SACK, and of the word that has the entropy value:
///
///   data, trimmed its PSN                       the entropy value, and the credit asked for
///   request       the next PSN to be sent       the same
///   trim_nack     the PSN that was trimmed
///   pull          the total of credit
struct Packet {
    QpLabel label() const { return QpLabel{label_bits}; }
    EndpointPair ends() const { return {static_cast<Endpoint>(source), static_cast<Endpoint>(destination)}; }
    Bytes size() const { return Bytes{static_cast<std::int64_t>(bytes)}; }
    bool has(std::uint8_t flag) const { return (flags & flag) != 0; }
    bool is_link_frame() const { return fabric::is_link_frame(kind); }
    /// This is what the packet adds to the totals of bytes, which leave out pause and credit frames.
    Bytes size_in_ledger() const { return is_link_frame() ? Bytes{} : size(); }
    void list_state(auto& state) { state.bytes(this, sizeof *this); }

    std::uint64_t label_bits : 48;
    /// The size on the wire includes preamble and gap.
    std::uint64_t bytes : 16;
    std::uint64_t source : 20;
    std::uint64_t destination : 20;
    PacketKind kind;
    Priority priority;
    std::uint8_t flags;
    std::uint32_t psn;
    std::uint32_t extra;
};

static_assert(sizeof(Packet) == 24);
static_assert(max_endpoints <= 1U << 20, "every endpoint needs an address");

constexpr Packet make_packet(PacketKind kind, EndpointPair ends, QpLabel label, Priority priority,
                             std::uint32_t bytes) {
    return {label.bits(), bytes, ends.source, ends.destination, kind, priority, 0, 0, 0};
}

/// Returns what varies among the UET packets of one QP, for the switches to hash. A reply has no room for an
/// entropy value, so its own numbers spread it.
constexpr std::uint64_t entropy_of(const Packet& packet) {
    return is_request(packet.kind) ? packet.extra & 0xff : (packet.psn ^ packet.psn >> 16) & 0xffff;
}

/// The shortest Ethernet frame, with preamble and gap.
inline constexpr std::uint32_t link_frame_bytes = 84;

}  // namespace pcclab::fabric
