// The responder of a reliable RoCE connection, which is the notification point of congestion control.
//
// CNPs. A data packet that a switch has marked makes a CNP for its QP, at most once in each `cnp_interval`:
// see on_mark(). Under slow restart a NAK does the same. With `mark_echo = "ack"` the mark goes back as a
// flag on an ACK instead.
//
// Order. The packet with the expected PSN is delivered, and is acknowledged if it asks for that. A duplicate
// is acknowledged again. A packet that comes early shows a gap. Go-back-N throws it away and sends one NAK
// for the expected PSN, so it takes a timeout to repair the loss of that NAK or of the repeated packet.
// Selective repeat keeps the packet and sends a NAK for just the missing ones. With `reorder_wait`, early
// packets are kept either way, and a gap is reported only once it has lasted that long.
//
// The rules for one NAK, for slow restart and for a shared interval are those to which Lumina's checkers
// hold ConnectX cards (github.com/lumina-test/lumina, gbn_check.py and cnp_check.py).
//
// Probes. A probe is answered at once, with the time of its arrival.
#include "nic/roce/roce_responder.hpp"

namespace pcclab::fabric {
namespace {

Packet make_reply(PacketKind kind, EndpointPair request, QpLabel label, Priority qp_priority, Bytes size) {
    return make_packet(kind, {request.destination, request.source}, label, priority_for(kind, qp_priority),
                       static_cast<std::uint32_t>(size.count()));
}

}  // namespace

QpIndex RoceResponder::find_or_add(const Packet& packet) {
    const auto found = index_.find({packet.ends().source, packet.label()});
    return found ? *found : add(packet);
}

[[gnu::noinline]] QpIndex RoceResponder::add(const Packet& packet) {
    qps_.push_back({packet.ends(), packet.label(), packet.priority});
    add_group(packet.label());
    return index_.add({packet.ends().source, packet.label()}).first;
}

void RoceResponder::on_data(Time now, const Packet& packet) {
    const QpIndex index = find_or_add(packet);
    Qp& qp = qps_[index];
    const std::int64_t psn = widen_psn(packet.psn, qp.expected);
    const bool echoes = packet.has(packet_flag::marked) && settings_.mark_echo == MarkEcho::ack;
    if (packet.has(packet_flag::marked) && !echoes) on_mark(now, index);

    bool wants_ack = echoes;
    if (psn == qp.expected) [[likely]] {
        count_payload(now, qp.label, packet.size() - settings_.header, qp.received);
        wants_ack |= deliver(now, qp, {true, packet.flags});
        if (qp.gaps) [[unlikely]] {
            wants_ack |= deliver_early(now, qp);
        }
    } else if (psn > qp.expected) {
        on_gap(now, index, psn, packet);
    } else {
        // A duplicate shows that the sender has missed an ACK.
        wants_ack = true;
    }
    if (wants_ack) acknowledge(qp, PacketKind::ack, qp.expected, 0, echoes ? packet_flag::marked : 0);
    if (echoes) count_cnp();
}

/// Delivers the expected packet, and returns whether it asks for an ACK.
bool RoceResponder::deliver(Time now, Qp& qp, EarlyPacket packet) {
    ++qp.expected;
    last_delivery_ = now;
    if ((packet.flags & packet_flag::ends_message) != 0) completions_.push_back({false, qp.ends, qp.label});
    return (packet.flags & packet_flag::ack_request) != 0;
}

/// Delivers what waited behind the hole that has just been filled. Returns whether any of it asks for an ACK.
[[gnu::noinline]] bool RoceResponder::deliver_early(Time now, Qp& qp) {
    qp.gaps->last_nak.reset();
    if (!qp.gaps->early || qp.gaps->early->empty()) return false;
    std::deque<EarlyPacket>& early = *qp.gaps->early;
    bool wants_ack = false;
    for (early.pop_front(); !early.empty() && early.front().present; early.pop_front()) {
        wants_ack |= deliver(now, qp, early.front());
    }
    return wants_ack;
}

[[gnu::noinline]] void RoceResponder::on_gap(Time now, QpIndex index, std::int64_t psn,
                                             const Packet& packet) {
    Qp& qp = qps_[index];
    if (!qp.gaps) qp.gaps = std::make_unique<Gaps>();
    Gaps& gaps = *qp.gaps;
    const bool waits = settings_.reorder_wait != Time{};
    if (settings_.recovery == Recovery::go_back_n && !waits) {
        // A step backwards shows that the sender went back, and that the same packet was lost again.
        if (!gaps.last_nak ||
            (settings_.nak_interval != Time{} &&
             (psn <= gaps.last_discarded || now >= *gaps.last_nak + settings_.nak_interval))) {
            send_nak(now, index, qp.expected);
            gaps.last_nak = now;
        }
        gaps.last_discarded = psn;
        return;
    }

    if (!gaps.early) gaps.early = std::make_unique<std::deque<EarlyPacket>>();
    std::deque<EarlyPacket>& early = *gaps.early;
    const std::int64_t unseen = qp.expected + std::ssize(early);
    if (psn > unseen && !waits) send_nak(now, index, unseen, psn - unseen);
    if (psn >= unseen) early.resize(static_cast<std::size_t>(psn - qp.expected + 1));
    EarlyPacket& slot = early[static_cast<std::size_t>(psn - qp.expected)];
    if (!slot.present) count_payload(now, qp.label, packet.size() - settings_.header, qp.received);
    slot = {true, packet.flags};
    if (!gaps.timer_runs) start_gap_timer(now, index);
}

void RoceResponder::send_nak(Time now, QpIndex index, std::int64_t psn, std::int64_t missing) {
    acknowledge(qps_[index], PacketKind::nak, psn, missing);
    if (settings_.restarts_slowly()) on_mark(now, index);
}

void RoceResponder::start_gap_timer(Time now, QpIndex index) {
    const Time wait = settings_.reorder_wait != Time{} ? settings_.reorder_wait : settings_.nak_interval;
    if (wait == Time{}) return;
    Qp& qp = qps_[index];
    qp.gaps->timer_runs = true;
    qp.gaps->overdue_before = qp.expected + std::ssize(*qp.gaps->early);
    timers_.add(now + wait, {TimerKind::gap, index});
}

void RoceResponder::nak_holes(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    qp.gaps->timer_runs = false;
    const std::deque<EarlyPacket>& early = *qp.gaps->early;
    const auto is_hole = [&](std::int64_t psn) {
        return psn < qp.gaps->overdue_before && !early[static_cast<std::size_t>(psn - qp.expected)].present;
    };

    if (settings_.recovery == Recovery::go_back_n) {
        if (is_hole(qp.expected)) send_nak(now, index, qp.expected);
    } else {
        for (std::int64_t psn = qp.expected; psn < qp.gaps->overdue_before; ++psn) {
            const std::int64_t first = psn;
            while (is_hole(psn)) ++psn;
            if (psn > first) send_nak(now, index, first, psn - first);
        }
    }
    // Holes that opened since the timer was set need a timer of their own. If there are none, the next early
    // packet starts it again, and the sender's timeout covers the case that none comes.
    if (!early.empty() && qp.expected + std::ssize(early) > qp.gaps->overdue_before)
        start_gap_timer(now, index);
}

/// A CNP goes at once if none has for an interval. Otherwise, as in DCQCN's paper, a QP with an interval of
/// its own gets one when that ends, for all its marks. Marks within a shared interval bring none.
[[gnu::noinline]] void RoceResponder::on_mark(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    Time due = now + settings_.cnp_delay;
    if (settings_.cnp_scope == CnpScope::qp) {
        if (qp.last_cnp > now) return;
        qp.last_cnp = std::max(now, qp.last_cnp + settings_.cnp_interval);
        due = qp.last_cnp + settings_.cnp_delay;
    } else {
        Time& next = next_cnp_[settings_.cnp_scope == CnpScope::port ? qp.ends.destination : qp.ends.source];
        if (next > now) return;
        next = now + settings_.cnp_interval;
    }
    if (due == now) {
        send_cnp(qp);
    } else {
        timers_.add(due, {TimerKind::cnp, index});
    }
}

void RoceResponder::send_cnp(const Qp& qp) {
    Packet cnp = make_reply(PacketKind::cnp, qp.ends, qp.label, qp.priority, settings_.cnp_size);
    cnp.psn = static_cast<std::uint32_t>(qp.expected);
    queue_reply(cnp);
    count_cnp();
}

void RoceResponder::count_cnp() {
    ++counts_.cnp;
    ++cnps_sent_;
}

void RoceResponder::set_cnp_storm(Time now, Time interval) {
    storm_interval_ = interval;
    if (interval == never || storm_timer_runs_) return;
    storm_timer_runs_ = true;
    timers_.add(now, {TimerKind::storm, 0});
}

void RoceResponder::send_storm_cnp(Time now) {
    storm_timer_runs_ = storm_interval_ != never;
    if (!storm_timer_runs_) return;
    if (!qps_.empty()) send_cnp(std::as_const(qps_)[static_cast<QpIndex>(storm_turn_++ % qps_.size())]);
    // However many QPs there are, the storm takes at most a quarter of the link.
    const Time least = ports_[0].byte_time * static_cast<std::uint64_t>(4 * settings_.cnp_size.count());
    timers_.add(now + std::max(least, storm_interval_ / std::max<std::int64_t>(1, qps_.size())),
                {TimerKind::storm, 0});
}

[[gnu::noinline]] void RoceResponder::fire_timer(Time now) {
    const auto [kind, index] = timers_.pop();
    switch (kind) {
    case TimerKind::cnp:
        send_cnp(qps_[index]);
        break;
    case TimerKind::gap:
        nak_holes(now, index);
        break;
    case TimerKind::storm:
        send_storm_cnp(now);
        break;
    }
}

void RoceResponder::on_probe(Time now, const Packet& packet) {
    Packet answer = make_reply(PacketKind::probe_reply, packet.ends(), packet.label(), packet.priority,
                               settings_.cnp_size);
    answer.flags = packet.flags;
    answer.psn = packet.psn;
    answer.extra = clock_.read(now);
    queue_reply(answer);
}

void RoceResponder::acknowledge(const Qp& qp, PacketKind kind, std::int64_t psn, std::int64_t missing,
                                std::uint8_t flags) {
    const Priority priority = settings_.ack_class == AckClass::control ? control_priority : qp.priority;
    Packet ack = make_reply(kind, qp.ends, qp.label, priority, settings_.ack_size);
    ack.flags = flags;
    ack.psn = static_cast<std::uint32_t>(psn);
    ack.extra = static_cast<std::uint32_t>(missing);
    queue_reply(ack);
}

void RoceResponder::queue_reply(const Packet& packet) {
    const Priority queue = settings_.ack_class == AckClass::unpaused ? control_priority : packet.priority;
    ports_[packet.source - ports_[0].endpoint].replies.push(queue, packet);
}

}  // namespace pcclab::fabric
