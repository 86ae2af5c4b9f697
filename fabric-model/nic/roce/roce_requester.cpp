// The requester of a reliable RoCE connection, which is the reaction point of congestion control.
//
// Sending. A posted message is cut into packets of one MTU, numbered by PSN. A QP sends a burst of them back
// to back, and then waits until that burst would have taken its time at the flow's rate. QPs that are due
// take turns on the port. A window, if there is one, caps what is unacknowledged.
//
// Reliability. Every few packets ask for an ACK, and so does the last before the QP stops. An ACK covers all
// earlier PSNs, and completes the messages that end there. A NAK either sends the QP back to the missing PSN
// (go-back-N) or names the packets to repeat (selective repeat). If an ACK that is owed does not come, a
// timeout sends the QP back to its first unacknowledged packet. RetrySchedule says when, and when the run
// fails instead. roce_timers.cpp has the timeouts, and the replies on which the NIC acts after a delay.
//
// Congestion control. The end of a burst raises a TX event for the firmware, and each ACK, NAK, CNP and reply
// to a probe raises an event of its own. The handler returns the flow's rate. It may also set a window, and
// ask for a probe, which leaves ahead of the next burst.
#include "nic/roce/roce_requester.hpp"

#include <algorithm>
#include <cassert>
#include <functional>

namespace pcclab::fabric {
namespace {

using cores::EventType;
using cores::line_rate_units;

}  // namespace

RoceRequester::RoceRequester(const NicParts& parts) : Requester(parts), retries_(parts.settings) {
    set_host_timer();
}

QpIndex RoceRequester::open(const QpSpec& spec) {
    const QpIndex index = index_.add({spec.ends.destination, spec.label}).first;
    assert(index == qps_.size() && "a QP is opened once");
    const auto port = static_cast<std::uint8_t>(spec.ends.source - ports_[0].endpoint);
    const cores::FlowId flow = flow_for(spec, ports_[port]);
    limit_packets_out(qps_.push_back({spec, flow, std::exchange(flows_[flow].first_qp, index), port}));
    return index;
}

cores::FlowId RoceRequester::flow_for(const QpSpec& spec, const NicPort& port) {
    const bool shared = settings_.flow == FlowScope::destination;
    if (shared) {
        const auto [flow, added] = shared_flows_.add({spec.ends.destination, QpLabel{spec.ends.source}});
        if (!added) return flow;
    }
    flows_.push_back({first_rate(port.rate), flow_tag(spec, shared)});
    return cluster_.add_flow();
}

void RoceRequester::post(Time now, QpIndex index, Bytes size) {
    wait_for_bus(now, *ports_[qps_[index].port].wire);
    qps_[index].queue.post(size, settings_.mtu);
    schedule(now, index);
}

void RoceRequester::close(QpIndex index) {
    qps_[index].gate = Gate::closed;
    limit_packets_out(qps_[index]);
}

void RoceRequester::suspend(QpIndex index) {
    Qp& qp = qps_[index];
    if (qp.gate == Gate::open) qp.gate = Gate::suspended;
    limit_packets_out(qp);
}

void RoceRequester::resume(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    if (qp.gate == Gate::suspended) qp.gate = Gate::open;
    limit_packets_out(qp);
    schedule(now, index);
}

bool RoceRequester::can_send(const Qp& qp) const {
    if (!qp.queue.has_work()) return false;
    if (qp.queue.has_holes()) return qp.gate == Gate::open;
    if (qp.queue.packets_out() >= qp.most_out) return false;
    Bytes window = qp.spec.window;
    if (window == Bytes{}) return true;
    if (settings_.window_follows_rate) {
        window = std::max(1_B, window * flows_[qp.flow].rate / line_rate_units);
    }
    return settings_.mtu * qp.queue.packets_out() < window;
}

/// The gap after the last burst follows the present rate, so a new rate also moves the gap that is under way.
void RoceRequester::update_release(Qp& qp) const {
    const cores::RateUnits rate = settings_.pacing ? flows_[qp.flow].rate : line_rate_units;
    qp.release = release_after(qp.burst.start, ports_[qp.port].byte_time * qp.burst.bytes, rate);
}

[[gnu::noinline]] void RoceRequester::list_again(QpIndex index) {
    Qp& qp = qps_[index];
    qp.is_listed = true;
    qp.next_in_flow = std::exchange(flows_[qp.flow].first_qp, index);
    update_release(qp);
    limit_packets_out(qp);
}

/// Puts a QP in the queue where it belongs. An entry that this leaves behind is skipped when its time comes.
void RoceRequester::schedule(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    if (qp.state == QueueState::due) return;
    if (!qp.is_listed && qp.queue.has_work()) [[unlikely]] {
        list_again(index);
    }
    if (qp.release == never || !can_send(qp)) return;
    NicPort& port = ports_[qp.port];
    if (qp.release <= now) {
        qp.state = QueueState::due;
        port.due.push(qp.spec.priority, index);
    } else if (qp.state == QueueState::idle || qp.release < qp.pacing_entry) {
        qp.state = QueueState::pacing;
        qp.pacing_entry = qp.release;
        port.pacing.add(qp.release, index);
    }
}

void RoceRequester::release_paced_qps(Time now, NicPort& port) {
    while (port.pacing.next_time() <= now) {
        const Time entry = port.pacing.next_time();
        const QpIndex index = port.pacing.pop();
        Qp& qp = qps_[index];
        if (qp.state != QueueState::pacing || qp.pacing_entry != entry) continue;
        qp.state = QueueState::idle;
        schedule(now, index);
    }
}

Bytes RoceRequester::transmit(Time now, NicPort& port) {
    release_paced_qps(now, port);
    const PriorityMask allowed = ~port.wire->blocked();
    while ((port.due.occupied() & allowed) != 0) {
        const Priority priority = port.due.next(allowed);
        const QpIndex index = port.due.front(priority);
        Qp& qp = qps_[index];
        if (!qp.is_listed) [[unlikely]] {
            list_again(index);
        }

        // A cut in the rate or an ACK may have come since the QP joined the queue.
        Bytes sent;
        if (can_send(qp) && (qp.in_burst || qp.release <= now)) [[likely]] {
            if (!qp.in_burst) {
                qp.in_burst = true;
                qp.burst = {now};
                if (const Flow& flow = flows_[qp.flow]; flow.wants_probe && now >= flow.next_probe)
                    return send_probe(now, qp);
            }
            sent = send_data(now, index);
            if (settings_.mtu * qp.burst.packets < settings_.burst && can_send(qp)) return sent;
        }
        port.due.pop(priority);
        if (qp.in_burst) end_burst(now, index);
        qp.state = QueueState::idle;
        schedule(now, index);
        if (sent != Bytes{}) return sent;
    }
    return {};
}

[[gnu::noinline]] Bytes RoceRequester::send_probe(Time now, Qp& qp) {
    last_probe_ = now;
    flows_[qp.flow].wants_probe = false;
    flows_[qp.flow].next_probe = now + settings_.probe_interval;
    Packet probe = make_packet(PacketKind::probe, qp.spec.ends, qp.spec.label, qp.spec.priority,
                               static_cast<std::uint32_t>(settings_.cnp_size.count()));
    probe.psn = clock_.read(now);
    probe.extra = qp.spec.route;
    if (const bool telemetry = settings_.probe == ProbeKind::telemetry;
        telemetry || settings_.notification_point ||
        cluster_.instance().firmware().image().reads_np_rx_bytes) {
        server_.probe_bodies().attach(probe, next_probe_number_++, {probe.psn, telemetry});
        ports_[qp.port].wire->send_body(probe);
    }
    ports_[qp.port].wire->send(now, probe);
    qp.burst.flags |= cores::tx_flag::probe_sent;
    return settings_.cnp_size;
}

Bytes RoceRequester::send_data(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    const bool fills_hole = qp.queue.has_holes();
    const SendQueue::Segment segment = qp.queue.take(settings_.mtu);
    const Bytes size = segment.payload + settings_.header;
    Packet packet = make_packet(PacketKind::data, qp.spec.ends, qp.spec.label, qp.spec.priority,
                                static_cast<std::uint32_t>(size.count()));
    packet.psn = static_cast<std::uint32_t>(segment.psn);
    packet.extra = qp.spec.route;
    if (segment.ends_message) packet.flags |= packet_flag::ends_message;

    // A QP that stops here must ask for an ACK, or it would wait for ever.
    if (++qp.since_ack_request >= settings_.ack_every || segment.ends_message || fills_hole ||
        !can_send(qp)) {
        packet.flags |= packet_flag::ack_request;
        qp.burst.flags |= cores::tx_flag::ack_expected;
        qp.since_ack_request = 0;
        qp.ack_owed_before = std::max(qp.ack_owed_before, segment.psn + 1);
        if (qp.deadline == never) expect_ack(now, index);
    }
    ports_[qp.port].wire->send(now, packet);
    ++qp.burst.packets;
    qp.burst.bytes += static_cast<std::uint32_t>(size.count());
    ++server_.counts().data;
    server_.counts().retransmitted += std::uint64_t{segment.repeated};
    qp.repeats += std::uint32_t{segment.repeated};
    return size;
}

void RoceRequester::end_burst(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    qp.in_burst = false;
    update_release(qp);
    const auto psn = static_cast<std::uint32_t>(qp.queue.acknowledged() + qp.queue.packets_out() - 1);
    raise_event(now, index,
                {.type = EventType::tx,
                 .flags = static_cast<std::uint8_t>(qp.burst.flags | cores::tx_flag::requestor),
                 .psn = psn,
                 .count = qp.burst.packets,
                 .bytes = qp.burst.bytes});
}

void RoceRequester::raise_event(Time now, QpIndex index, cores::Event event) {
    if (!cluster_.takes(event.type)) return;
    const Qp& qp = qps_[index];
    event.port = qp.port;
    event.flow_tag = flows_[qp.flow].tag;
    event.qp_number = qp_number(qp.spec);
    event.timestamp = clock_.read(now);
    if (event.type != EventType::rtt) event.first_timestamp = event.timestamp;
    event.first_psn = event.psn;
    if (const auto result = cluster_.raise(now, qp.flow, event)) apply_result(now, qp.flow, *result);
}

void RoceRequester::apply_result(Time now, cores::FlowId id, const cores::CcResult& result) {
    Flow& flow = flows_[id];
    flow.wants_probe |= result.wants_probe;
    const bool has_new_window = result.has_window && result.window != flow.window;
    if (result.rate == flow.rate && !has_new_window) return;
    flow.rate = result.rate;
    if (has_new_window) [[unlikely]] {
        flow.window = result.window;
        for (QpIndex index = flow.first_qp; index != no_qp; index = qps_[index].next_in_flow)
            limit_packets_out(qps_[index]);
    }
    ++rate_changes_;
    if (settings_.flow == FlowScope::destination) return apply_shared_rate(now, flow);
    update_release(qps_[flow.first_qp]);
    schedule(now, flow.first_qp);
}

/// Thousands of QPs may share a flow. Those that are done or wait for the port leave its list, so that a
/// change of rate costs nothing for them.
[[gnu::noinline]] void RoceRequester::apply_shared_rate(Time now, Flow& flow) {
    std::vector<QpIndex> can_start;
    for (QpIndex* link = &flow.first_qp; *link != no_qp;) {
        Qp& qp = qps_[*link];
        if (qp.state == QueueState::due || !qp.queue.has_work()) {
            qp.is_listed = false;
            *link = qp.next_in_flow;
            continue;
        }
        update_release(qp);
        if (qp.state == QueueState::idle || qp.release < qp.pacing_entry || qp.release <= now)
            can_start.push_back(*link);
        link = &qp.next_in_flow;
    }
    std::ranges::sort(can_start, std::greater{});
    for (const QpIndex index : can_start) schedule(now, index);
}

void RoceRequester::on_reply(Time now, const Packet& packet) {
    assert(is_reply(packet.kind) && "a requester takes only replies");
    const auto found = index_.find({packet.ends().source, packet.label()});
    // Only a user's module can answer a QP that does not exist.
    if (!found) [[unlikely]] {
        return;
    }
    const QpIndex index = *found;
    switch (packet.kind) {
    case PacketKind::ack:
        on_acknowledged(now, index, widen_psn(packet.psn, qps_[index].queue.acknowledged()));
        raise_event(now, index, {.type = EventType::ack, .psn = packet.psn - 1});
        if (packet.has(packet_flag::marked))
            raise_event(now, index, {.type = EventType::cnp, .psn = packet.psn});
        break;
    case PacketKind::nak:
        hold(now, settings_.nak_delay,
             {replies_held_++,
              index,
              packet.extra,
              {.type = EventType::nack, .subtype = cores::nack_out_of_sequence, .psn = packet.psn}});
        break;
    case PacketKind::cnp:
        raise_event(now, index, {.type = EventType::cnp, .psn = packet.psn});
        break;
    default:
        on_probe_reply(now, index, packet);
        break;
    }
    schedule(now, index);
}

[[gnu::noinline]] void RoceRequester::on_probe_reply(Time now, QpIndex index, const Packet& reply) {
    Time delay = settings_.probe_delay;
    if (settings_.has_noise)
        delay += from_seconds(2 * random_.uniform() * to_seconds(settings_.probe_jitter));
    hold(now, delay, {replies_held_++, index, 0, rtt_event(reply)});
}

/// A reply's body, if it has one, ends here.
cores::Event RoceRequester::rtt_event(const Packet& reply) {
    // The responder's clock never stands still, and firmware must not see its offset from this one change.
    const cores::Timestamp answered =
        reply.extra - static_cast<cores::Timestamp>(to_nanoseconds(clock_loss_));
    cores::Event event{.type = EventType::rtt,
                       .first_timestamp = reply.psn,
                       .responder_timestamp = answered,
                       .reply_timestamp = answered};
    if (!reply.has(packet_flag::has_body)) return event;
    const ProbeBody body = std::move(server_.probe_bodies().remove(reply).mapped());
    if (body.gathers_telemetry || settings_.notification_point) event = cores::event_of(body.answer);
    event.bytes = body.responder_bytes;
    return event;
}

void RoceRequester::on_acknowledged(Time now, QpIndex index, std::int64_t psn) {
    Qp& qp = qps_[index];
    if (psn <= qp.queue.acknowledged()) return;
    for (std::uint32_t left = qp.queue.acknowledge(psn); left > 0 && !qp.is_closed(); --left) {
        completions_.push_back({true, qp.spec.ends, qp.spec.label});
    }
    if (qp.timeouts != 0 || qp.has_window) [[unlikely]] {
        qp.timeouts = 0;
        limit_packets_out(qp);
    }
    qp.deadline = never;
    if (psn < qp.ack_owed_before) expect_ack(now, index);
}

/// The deadline moves with every ACK. The timer stays put, and is set again if it fires early.
void RoceRequester::expect_ack(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    qp.deadline = retries_.deadline(now, qp.timeouts);
    qp.lacks_jitter = true;
    if (qp.deadline < qp.timer) set_timer(index);
}

Requester::QpStatus RoceRequester::status(QpIndex index) const {
    const Qp& qp = qps_[index];
    const Flow& flow = flows_[qp.flow];
    QpStatus status = status_of(qp.spec, flow.window, flow.rate, ports_[qp.port].rate);
    status.busy = !qp.is_closed() && !qp.queue.is_drained();
    status.deadline = qp.deadline;
    return status;
}

Requester::QpProgress RoceRequester::progress(QpIndex index) const {
    const Qp& qp = qps_[index];
    const Flow& flow = flows_[qp.flow];
    const cores::RateUnits rate = rate_within(flow.window, flow.rate, ports_[qp.port].rate);
    return {.fresh = static_cast<std::uint32_t>(qp.queue.ever_sent()),
            .repeats = qp.repeats,
            .rate = rate,
            .is_busy = !qp.is_closed() && !qp.queue.is_drained(),
            .is_suspended = qp.gate == Gate::suspended,
            .can_send = can_send(qp) || (rate < flow.rate && qp.gate == Gate::open && qp.queue.has_work()),
            .is_recovering = qp.timeouts != 0 || qp.queue.is_repeating(),
            .waits_since = qp.deadline == never ? never : qp.deadline - retries_.deadline({}, qp.timeouts)};
}

}  // namespace pcclab::fabric
