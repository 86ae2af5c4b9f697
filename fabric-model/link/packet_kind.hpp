// The kinds of packet, and one table of how the fabric treats each.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace pcclab::fabric {

/// The last five are those of the UET transport, which also has `data`.
enum class PacketKind : std::uint8_t {
    data,
    probe,
    ack,
    nak,
    cnp,
    probe_reply,
    pause,
    credit,
    trimmed,
    request,
    sack,
    trim_nack,
    pull
};

enum class PacketClass : std::uint8_t {
    /// It goes from a requester to a responder, by the path that the switches' routing policy picks.
    request,
    /// It goes back to the requester. Switches always hash it, which under RoCE keeps each QP's replies in
    /// order.
    reply,
    /// It crosses one link, ahead of every queue, and is never lost.
    link_frame,
};

/// Where a packet waits, which decides whether it is paused and buffered.
enum class Queueing : std::uint8_t {
    /// It takes its QP's priority, so it can be paused, and it holds a switch's shared buffer while it waits.
    paused_and_buffered,
    /// It takes the control priority, which is never paused and lies outside the shared buffer.
    expedited,
};

struct PacketKindRow {
    PacketKind value;
    std::string_view name;
    PacketClass packet_class;
    Queueing queueing;
    bool is_ecn_capable = false;
};

/// `nic.ack_class` can expedite ACKs and NAKs too.
inline constexpr auto packet_kinds = std::to_array<PacketKindRow>({
    {PacketKind::data, "data", PacketClass::request, Queueing::paused_and_buffered, true},
    {PacketKind::probe, "probe", PacketClass::request, Queueing::paused_and_buffered},
    {PacketKind::ack, "ack", PacketClass::reply, Queueing::paused_and_buffered},
    {PacketKind::nak, "nak", PacketClass::reply, Queueing::paused_and_buffered},
    {PacketKind::cnp, "cnp", PacketClass::reply, Queueing::expedited},
    {PacketKind::probe_reply, "probe-reply", PacketClass::reply, Queueing::expedited},
    {PacketKind::pause, "pause", PacketClass::link_frame, Queueing::expedited},
    {PacketKind::credit, "credit", PacketClass::link_frame, Queueing::expedited},
    {PacketKind::trimmed, "trimmed", PacketClass::request, Queueing::expedited},
    {PacketKind::request, "request", PacketClass::request, Queueing::expedited},
    {PacketKind::sack, "sack", PacketClass::reply, Queueing::expedited},
    {PacketKind::trim_nack, "trim-nack", PacketClass::reply, Queueing::expedited},
    {PacketKind::pull, "pull", PacketClass::reply, Queueing::expedited},
});

/// Tells whether the kind has a row whose `column` holds `value`. The compiler reduces this to a comparison
/// or two, so it may be asked of every packet.
template <auto column, auto value>
constexpr bool kind_has(PacketKind kind) {
    const auto in_any = [kind]<std::size_t... row>(std::index_sequence<row...>) {
        return ((packet_kinds[row].*column == value && packet_kinds[row].value == kind) || ...);
    };
    return in_any(std::make_index_sequence<packet_kinds.size()>{});
}

constexpr bool is_request(PacketKind kind) {
    return kind_has<&PacketKindRow::packet_class, PacketClass::request>(kind);
}
constexpr bool is_reply(PacketKind kind) {
    return kind_has<&PacketKindRow::packet_class, PacketClass::reply>(kind);
}
constexpr bool is_link_frame(PacketKind kind) {
    return kind_has<&PacketKindRow::packet_class, PacketClass::link_frame>(kind);
}
constexpr bool is_expedited(PacketKind kind) {
    return kind_has<&PacketKindRow::queueing, Queueing::expedited>(kind);
}
constexpr bool is_ecn_capable(PacketKind kind) {
    return kind_has<&PacketKindRow::is_ecn_capable, true>(kind);
}

}  // namespace pcclab::fabric
