// The responder of the UET transport.
//
// It places packets in any order, and completes messages in order. It has no timer for SACKs. One leaves for
// a packet that is marked, is the QP's first, is a duplicate or asks for one; when the last gap closes before
// a packet that asked; and when `ack_bytes` have come since the last. A trimmed header brings a NACK at once.
// Every reply goes back on the plane that its cause came by.
#include "nic/uet/uet_responder.hpp"

#include "nic/uet/uet_wire.hpp"

namespace pcclab::fabric {

UetResponder::UetResponder(const NicParts& parts)
    : settings_(parts.settings), ports_(parts.ports), completions_(parts.completions) {
    if (settings_.uet.credits) pacer_.emplace(parts);
}

QpIndex UetResponder::find_or_add(const Packet& packet) {
    const auto [source, destination] = packet.ends();
    const std::uint32_t plane = settings_.uet.planes > 1 ? destination - ports_[0].endpoint : 0;
    const auto [index, is_new] = index_.add({source - plane, packet.label()});
    if (is_new) {
        qps_.push_back({{source - plane, destination - plane}, packet.label()});
        add_group(packet.label());
    }
    return index;
}

void UetResponder::on_request(Time now, const Packet& packet) {
    if (packet.kind == PacketKind::probe) return;
    const QpIndex index = find_or_add(packet);
    Qp& qp = qps_[index];
    const std::int64_t psn = widen_psn(packet.psn, qp.expected);
    if (packet.kind == PacketKind::data) {
        on_data(now, qp, packet);
    } else if (packet.kind == PacketKind::request) {
        if (packet.has(packet_flag::ack_request)) {
            qp.requested_before = std::max(qp.requested_before, psn);
            if (qp.unreported > Bytes{}) send_sack(qp, packet, qp.latest, packet_flag::delayed);
        }
    } else if (qp.has(psn)) {
        send_sack(qp, packet, psn, packet_flag::delayed);
    } else {
        Packet nack = reply_to(packet, PacketKind::trim_nack);
        nack.psn = packet.psn;
        nack.flags = packet.flags & (packet_flag::marked | packet_flag::repeated | packet_flag::at_last_hop);
        queue_reply(nack);
    }
    if (pacer_) pacer_->note(now, index, packet, reply_to(packet, PacketKind::pull));
}

void UetResponder::on_data(Time now, Qp& qp, const Packet& packet) {
    const std::int64_t psn = widen_psn(packet.psn, qp.expected);
    // Only a user's module sends so far ahead.
    if (psn >= qp.expected + uet::sequence_range) return;
    const std::int64_t expected_before = qp.expected;
    const bool is_first = qp.expected == 0 && qp.early.empty();
    const bool is_new = !qp.has(psn);
    if (is_new) keep(now, qp, psn, packet);
    if (packet.has(packet_flag::ack_request)) qp.asked_before = std::max(qp.asked_before, psn + 1);
    if (!is_new || is_first || packet.has(packet_flag::marked | packet_flag::ack_request) ||
        psn < qp.requested_before || qp.unreported >= settings_.uet.ack_bytes ||
        (expected_before < qp.asked_before && qp.expected >= qp.asked_before))
        send_sack(qp, packet, psn, packet.flags & (packet_flag::marked | packet_flag::repeated));
}

void UetResponder::keep(Time now, Qp& qp, std::int64_t psn, const Packet& packet) {
    // One map must reach every packet that is unreported and out of order.
    const std::int64_t lowest = std::max(std::min(qp.lowest, psn), qp.expected);
    if (qp.unreported > Bytes{} && std::max(qp.highest, psn) - lowest >= uet::Sack::map_bits)
        send_sack(qp, packet, qp.latest, packet_flag::delayed);
    qp.lowest = qp.unreported > Bytes{} ? std::min(qp.lowest, psn) : psn;
    qp.highest = qp.unreported > Bytes{} ? std::max(qp.highest, psn) : psn;
    qp.latest = psn;
    qp.unreported += packet.size();

    count_payload(now, qp.label, packet.size() - settings_.header, qp.received);
    last_delivery_ = now;
    const auto place = static_cast<std::uint32_t>(psn - qp.expected);
    while (qp.early.size() <= place) qp.early.push(Slot::missing);
    qp.early[place] = packet.has(packet_flag::ends_message) ? Slot::ends_message : Slot::present;
    for (; !qp.early.empty() && qp.early.front() != Slot::missing; ++qp.expected) {
        if (qp.early.pop() == Slot::ends_message) completions_.push_back({false, qp.ends, qp.label});
    }
}

/// The map ends at the highest packet that is unreported, as far as it can with its cause in it.
void UetResponder::send_sack(Qp& qp, const Packet& answered, std::int64_t cause, std::uint8_t flags) {
    constexpr std::int64_t bits = uet::Sack::map_bits;
    if (cause < qp.expected - bits) {
        cause = qp.expected - 1;
        flags |= packet_flag::delayed;
    }
    const std::int64_t last =
        qp.unreported > Bytes{} ? std::clamp(qp.highest, cause, cause + bits - 1) : cause;
    uet::Sack sack{qp.expected, std::max(last - bits + 1, qp.expected - bits), cause, 0};
    for (std::int64_t psn = std::max(sack.base, qp.expected); psn <= last; ++psn)
        sack.map |= std::uint32_t{qp.has(psn)} << (psn - sack.base);
    // A duplicate's map may lie far from the packets that are unreported.
    if (qp.highest < qp.expected || (qp.highest <= last && std::max(qp.lowest, qp.expected) >= sack.base))
        qp.unreported = {};
    Packet reply = reply_to(answered, PacketKind::sack);
    sack.put_in(reply);
    reply.flags = flags;
    queue_reply(reply);
}

Packet UetResponder::reply_to(const Packet& packet, PacketKind kind) const {
    const auto [source, destination] = packet.ends();
    return make_packet(kind, {destination, source}, packet.label(), control_priority,
                       static_cast<std::uint32_t>(settings_.ack_size.count()));
}

void UetResponder::queue_reply(const Packet& reply) {
    ports_[reply.source - ports_[0].endpoint].replies.push(reply.priority, reply);
}

}  // namespace pcclab::fabric
