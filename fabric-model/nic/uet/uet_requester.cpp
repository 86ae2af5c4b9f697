// The requester of the UET transport, which follows Ultra Ethernet's public simulator.
//
// Sending. A packet may leave when it fits the QP's window, the QP has credit if the receivers give any, and
// its rate allows. QPs that are due take turns on a port, a packet each, and a QP with several planes waits
// for all of their ports. Each packet has an entropy value, by which the switches hash it to a path.
//
// Reliability. A SACK says which packets have arrived, in any order. A NACK says that a switch has trimmed
// one, which is then sent again before any new one. A packet of which nothing is heard times out alone;
// uet_timers.cpp has that. The receiver has no timer, so a QP that must stop asks for a SACK: on its last
// packet if it knows by then, and otherwise in a request of its own. The same request asks for credit.
//
// Congestion control. Each SACK raises a SACK event, and each NACK and timeout a TRIM event. The handler may
// return a window, and the entropy values of the next packets.
#include "nic/uet/uet_requester.hpp"

#include <bit>

namespace pcclab::fabric {

UetRequester::UetRequester(const NicParts& parts)
    : Requester(parts), routes_(parts.routes), first_flow_(parts.settings.uet.credits ? 1 : 0) {
    set_host_timer();
}

QpIndex UetRequester::open(const QpSpec& spec) {
    const QpIndex index = index_.add({spec.ends.destination, spec.label}).first;
    assert(index == qps_.size() && "a QP is opened once");
    const Bytes first_window = settings_.uet.initial_window;
    Qp& qp = qps_.push_back(Qp{.spec = spec,
                               .credit = uet::CreditAccount{first_window},
                               .window = static_cast<std::uint32_t>(first_window.count()),
                               .port = static_cast<std::uint8_t>(spec.ends.source - ports_[0].endpoint)});
    qp.rate = first_rate(line_rate(qp));
    cluster_.add_flow();
    return index;
}

/// A QP with no route at all keeps trying every plane.
void UetRequester::find_planes(Qp& qp) const {
    qp.planes = 0;
    for (std::uint32_t plane = 0; plane < qp.spec.planes && qp.spec.planes > 1; ++plane) {
        if (routes_->distance(on_plane(qp.spec.ends, plane))) qp.planes |= 1U << plane;
    }
    if (qp.planes == 0) qp.planes = static_cast<PlaneMask>((1U << qp.spec.planes) - 1);
}

void UetRequester::post(Time now, QpIndex index, Bytes size) {
    Qp& qp = qps_[index];
    wait_for_bus(now, *ports_[qp.port].wire);
    if (qp.queue.is_drained()) {
        qp.heard_at = now;
        find_planes(qp);
    }
    qp.unsent += size + settings_.header * qp.queue.post(size, settings_.mtu);
    schedule(now, index);
}

void UetRequester::suspend(QpIndex index) {
    if (qps_[index].gate == Gate::open) qps_[index].gate = Gate::suspended;
}

void UetRequester::resume(Time now, QpIndex index) {
    if (qps_[index].gate == Gate::suspended) qps_[index].gate = Gate::open;
    qps_[index].heard_at = now;
    schedule(now, index);
}

void UetRequester::leave_out(QpIndex index, std::int64_t packets) {
    qps_[index].queue.shorten_last(packets);
    qps_[index].unsent -= frame() * packets;
}

/// Tells whether the windows allow a packet once `more` has left. The last of a message may be small.
bool UetRequester::has_room(const Qp& qp, Bytes more) const {
    const Bytes in_flight = qp.sent.in_flight() + more;
    if (qp.sent.to_repeat() == Bytes{} && qp.queue.packets_out() >= uet::sequence_range) return false;
    if (in_flight == Bytes{}) return qp.window != 0;
    const Bytes after = in_flight + std::min(frame(), qp.unsent + qp.sent.to_repeat() - more);
    return after <= Bytes{qp.window} && (qp.spec.window == Bytes{} || in_flight < qp.spec.window);
}

void UetRequester::update_release(Qp& qp) const {
    // At the line rate only the ports hold a QP back, and its planes may send at the same moment.
    if (qp.rate == cores::line_rate_units) {
        qp.release = {};
    } else {
        qp.release = release_after(qp.last_sent, line_rate(qp).time_for(qp.last_size), qp.rate);
    }
}

void UetRequester::schedule(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    if (!can_send(qp) || qp.release == never) {
        const bool lacks_sack = qp.sent.in_flight() > Bytes{} && !qp.sent.awaits_sack();
        const bool lacks_credit =
            qp.gate == Gate::open && qp.has_work() && !has_credit(qp) && !qp.credit.awaits_pull();
        if ((lacks_sack || lacks_credit) && !qp.has_requested) send_request(now, index);
        if (qp.resend_timer == never && qp.has_work() && !has_credit(qp))
            set_resend_timer(index, now + patience(now, qp));
    } else if (qp.release > now) {
        if (qp.release < qp.pacing_timer)
            timers_.add(qp.pacing_timer = qp.release, {TimerKind::pacing, index});
    } else {
        waiting_ += std::uint32_t{qp.due == 0};
        for (unsigned more = qp.planes & ~qp.due; more != 0; more &= more - 1)
            ports_[qp.port + std::countr_zero(more)].due.push(qp.spec.priority, index);
        qp.due |= qp.planes;
    }
}

Bytes UetRequester::transmit(Time now, NicPort& port) {
    const PriorityMask allowed = ~port.wire->blocked();
    while ((port.due.occupied() & allowed) != 0) {
        const QpIndex index = port.due.pop(port.due.next(allowed));
        Qp& qp = qps_[index];
        const std::uint32_t plane = port.endpoint - qp.spec.ends.source;
        qp.due &= ~(1U << plane);
        waiting_ -= std::uint32_t{qp.due == 0};
        const bool sends = can_send(qp) && qp.release <= now && (qp.planes >> plane & 1) != 0;
        const Bytes sent = sends ? send_data(now, index, plane) : Bytes{};
        schedule(now, index);
        if (sends) return sent;
    }
    return {};
}

Packet UetRequester::make_request(PacketKind kind, Qp& qp, std::uint32_t plane, std::uint8_t entropy,
                                  Bytes size) {
    Packet packet =
        make_packet(kind, on_plane(qp.spec.ends, plane), qp.spec.label, priority_for(kind, qp.spec.priority),
                    static_cast<std::uint32_t>(size.count()));
    packet.extra = entropy;
    if (!settings_.uet.credits) return packet;
    const Bytes backlog =
        std::min({qp.unsent + qp.sent.to_repeat(), Bytes{qp.window} + frame(), settings_.uet.initial_window});
    packet.extra =
        uet::request_word(entropy, qp.credit.ask(backlog, frame(), waiting_ - std::uint32_t{qp.due != 0}));
    return packet;
}

Bytes UetRequester::send_data(Time now, QpIndex index, std::uint32_t plane) {
    Qp& qp = qps_[index];
    const bool is_repeat = qp.sent.to_repeat() > Bytes{};
    const std::int64_t psn = is_repeat ? qp.sent.take_lost() : qp.sent.end();
    if (!is_repeat) {
        const SendQueue::Segment segment = qp.queue.take(settings_.mtu);
        qp.unsent -= segment.payload + settings_.header;
        qp.sent.add(segment.payload + settings_.header, segment.ends_message ? packet_flag::ends_message : 0);
    }
    const Record& record = *qp.sent.find(psn);
    const Bytes size{record.bytes};
    qp.credit.spend(size);
    qp.last_sent = now;
    qp.last_size = size;
    update_release(qp);

    std::uint8_t flags = record.flags & packet_flag::ends_message;
    // A slow QP would leave its packets unreported for as long as a timeout.
    if (flags != 0 || is_repeat || !has_room(qp, size) || !has_credit(qp) ||
        qp.release - now > settings_.uet.resend_timeout / 64)
        flags |= packet_flag::ack_request;
    if (is_repeat) flags |= packet_flag::repeated;
    const std::uint8_t entropy = qp.entropy.take(plane, qp.spec.planes, settings_.uet.entropies, random_);
    qp.sent.send(now, psn, entropy, flags);
    qp.has_requested = false;

    Packet packet = make_request(PacketKind::data, qp, plane, entropy, size);
    packet.psn = static_cast<std::uint32_t>(psn);
    packet.flags = flags;
    ports_[qp.port + plane].wire->send(now, packet);
    ++server_.counts().data;
    server_.counts().retransmitted += std::uint64_t{is_repeat};
    qp.repeats += std::uint32_t{is_repeat};
    if (qp.resend_timer > now + settings_.uet.resend_timeout)
        set_resend_timer(index, now + settings_.uet.resend_timeout);

    ++qp.burst_packets;
    qp.burst_bytes += size;
    if (settings_.mtu * qp.burst_packets >= settings_.burst || !can_send(qp)) {
        raise_event(now, index,
                    {.type = cores::EventType::tx,
                     .flags = cores::tx_flag::requestor,
                     .first_timestamp = clock_.read(now),
                     .psn = packet.psn,
                     .count = std::exchange(qp.burst_packets, 0),
                     .bytes = static_cast<std::uint32_t>(std::exchange(qp.burst_bytes, Bytes{}).count())});
    }
    return size;
}

/// It takes a plane and a path at random, so that one which is lost is not followed by another.
void UetRequester::send_request(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    if (qp.gate == Gate::closed) return;
    std::uint32_t plane = random_.below(qp.spec.planes);
    while ((qp.planes >> plane & 1) == 0) plane = (plane + 1) % qp.spec.planes;
    const auto entropy = static_cast<std::uint8_t>(random_.below(settings_.uet.entropies));
    Packet request = make_request(PacketKind::request, qp, plane, entropy, settings_.ack_size);
    request.psn = static_cast<std::uint32_t>(qp.sent.end());
    if (qp.sent.in_flight() > Bytes{} && !qp.sent.awaits_sack()) request.flags = packet_flag::ack_request;
    ports_[qp.port + plane].replies.push(request.priority, request);
    qp.has_requested = true;
    if (qp.resend_timer == never) set_resend_timer(index, now + patience(now, qp));
}

void UetRequester::on_reply(Time now, const Packet& packet) {
    const auto plane =
        settings_.uet.planes > 1 ? static_cast<Endpoint>(packet.destination - ports_[0].endpoint) : 0;
    const auto found = index_.find({packet.ends().source - plane, packet.label()});
    // Only a user's module can answer a QP that does not exist.
    if (!found) return;
    const QpIndex index = *found;
    Qp& qp = qps_[index];
    qp.heard_at = now;
    qp.has_timed_out = false;
    qp.credit.end_speculation();
    if (packet.kind == PacketKind::sack) {
        on_sack(now, index, packet);
    } else if (packet.kind == PacketKind::pull) {
        if (qp.credit.take_pull(packet, settings_.uet.initial_window)) qp.has_requested = false;
    } else if (packet.kind == PacketKind::trim_nack) {
        lose(
            now, index, widen_psn(packet.psn, qp.sent.first()),
            packet.has(packet_flag::at_last_hop) ? cores::trim_reason::last_hop : cores::trim_reason::trimmed,
            packet.flags);
    }
    schedule(now, index);
}

/// A round trip is known if the packet left once, or twice and the reply is to the second copy.
cores::Event UetRequester::feedback_on(Time now, const Record* record, std::uint8_t reply_flags) const {
    cores::Event event{.first_timestamp = clock_.read(now)};
    if ((reply_flags & packet_flag::marked) != 0) event.flags = cores::feedback_flag::marked;
    if (record == nullptr) return event;
    event.uet.entropy = record->entropy;
    const bool is_to_repeat = (reply_flags & packet_flag::repeated) != 0;
    if (record->state == uet::SentPackets::State::in_flight && record->copies == (is_to_repeat ? 2 : 1) &&
        (reply_flags & packet_flag::delayed) == 0 && now - record->sent_at < cores::longest_timed_trip) {
        event.flags |= cores::feedback_flag::timed;
        event.first_timestamp = clock_.read(record->sent_at);
    }
    return event;
}

void UetRequester::on_sack(Time now, QpIndex index, const Packet& packet) {
    Qp& qp = qps_[index];
    const uet::Sack sack = uet::Sack::in(packet, qp.sent.first());
    if (sack.expected > qp.sent.end()) return;
    const Record* const cause = qp.sent.find(sack.cause);
    cores::Event event = feedback_on(now, cause, packet.flags);
    const Bytes before = qp.sent.arrived();
    for (std::uint32_t map = sack.map; map != 0; map &= map - 1)
        qp.sent.arrive(sack.base + std::countr_zero(map));
    qp.sent.arrive_before(sack.expected);
    qp.sent.oldest();
    for (std::uint32_t left = qp.queue.acknowledge(sack.expected); left > 0 && qp.gate != Gate::closed;
         --left)
        completions_.push_back({true, qp.spec.ends, qp.spec.label});
    // A SACK that another has overtaken says nothing new.
    if (cause == nullptr && qp.sent.arrived() == before) return;

    event.type = cores::EventType::sack;
    event.psn = static_cast<std::uint32_t>(sack.cause);
    event.bytes = static_cast<std::uint32_t>(qp.sent.arrived().count());
    event.uet.out_of_order = static_cast<std::uint16_t>(qp.sent.out_of_order());
    raise_event(now, index, event);
}

/// A NACK for a packet that is no longer in flight is dropped.
void UetRequester::lose(Time now, QpIndex index, std::int64_t psn, std::uint8_t reason,
                        std::uint8_t reply_flags) {
    Qp& qp = qps_[index];
    const Record* const record = qp.sent.find(psn);
    if (record == nullptr || record->state != uet::SentPackets::State::in_flight) return;
    cores::Event event = feedback_on(now, record, reply_flags);
    event.type = cores::EventType::trim;
    event.subtype = reason;
    event.psn = static_cast<std::uint32_t>(psn);
    event.bytes = record->bytes;
    qp.sent.lose(psn);
    qp.has_requested = false;
    raise_event(now, index, event);
}

void UetRequester::raise_event(Time now, QpIndex index, cores::Event event) {
    if (!cluster_.takes(event.type)) return;
    Qp& qp = qps_[index];
    event.port = qp.port;
    event.flow_tag = flow_tag(qp.spec, false);
    event.qp_number = qp_number(qp.spec);
    event.timestamp = clock_.read(now);
    event.first_psn = event.psn;
    if (event.type != cores::EventType::tx) {
        // Values that wait for many round trips would be stale, so a small window is given few.
        const auto wanted = static_cast<std::uint32_t>(
            std::min<std::int64_t>(cores::most_paths, 1 + qp.window / frame().count()));
        event.uet.in_flight = static_cast<std::uint32_t>(qp.sent.in_flight().count());
        event.uet.packet_bytes = static_cast<std::uint16_t>(frame().count());
        event.uet.entropy_bits = static_cast<std::uint8_t>(std::countr_zero(settings_.uet.entropies));
        event.uet.paths_wanted = static_cast<std::uint8_t>(wanted - std::min(wanted, qp.entropy.given()));
    }
    if (const auto result = cluster_.raise(now, first_flow_ + index, event)) take_result(qp, *result);
}

void UetRequester::take_result(Qp& qp, const cores::CcResult& result) {
    qp.entropy.give(result.chosen_paths(), settings_.uet.entropies);
    const std::uint32_t window = result.has_window ? result.window : qp.window;
    rate_changes_ += std::uint64_t{window != qp.window || result.rate != qp.rate};
    qp.window = window;
    qp.rate = result.rate;
    update_release(qp);
}

void UetRequester::apply_result(Time now, cores::FlowId id, const cores::CcResult& result) {
    take_result(qps_[id - first_flow_], result);
    schedule(now, id - first_flow_);
}

Requester::QpStatus UetRequester::status(QpIndex index) const {
    const Qp& qp = qps_[index];
    QpStatus status = status_of(qp.spec, qp.window, qp.rate, line_rate(qp));
    status.busy = qp.is_busy();
    const bool waits = qp.sent.in_flight() > Bytes{} || (qp.has_work() && !has_credit(qp));
    status.deadline = status.busy && waits ? qp.resend_timer : never;
    return status;
}

Requester::QpProgress UetRequester::progress(QpIndex index) const {
    const Qp& qp = qps_[index];
    const cores::RateUnits rate = rate_within(qp.window, qp.rate, line_rate(qp));
    return {
        .fresh = static_cast<std::uint32_t>(qp.queue.ever_sent()),
        .repeats = qp.repeats,
        .rate = rate,
        .is_busy = qp.is_busy(),
        .is_suspended = qp.gate == Gate::suspended,
        .can_send = qp.gate == Gate::open && qp.has_work() && (rate < cores::line_rate_units || has_room(qp)),
        .is_recovering = qp.has_timed_out,
        .waits_since = qp.sent.in_flight() > Bytes{} ? qp.heard_at : never};
}

}  // namespace pcclab::fabric
