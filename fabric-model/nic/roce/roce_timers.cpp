// What a requester does after a delay: timeouts, NAKs, replies to probes, and the host's calls.
#include <algorithm>

#include "nic/roce/roce_requester.hpp"

namespace pcclab::fabric {

void RoceRequester::limit_packets_out(Qp& qp) const {
    std::int64_t most = qp.gate == Gate::open ? UINT32_MAX : 0;
    if (qp.timeouts >= RetrySchedule::timeouts_before_one_packet) most = std::min<std::int64_t>(most, 1);
    if (settings_.send_queue != Bytes{}) {
        most = std::min(most, divide_up(settings_.send_queue.count(), settings_.mtu.count()));
    }
    if (settings_.recovery == Recovery::selective && settings_.selective_window != 0) {
        most = std::min<std::int64_t>(most, settings_.selective_window);
    }
    const std::uint32_t window = flows_[qp.flow].window;
    qp.has_window = window != no_window;
    if (qp.has_window) {
        // If the window has shrunk below packets that asked for no ACK, one more must go to ask.
        const bool must_ask = window != 0 && qp.ack_owed_before <= qp.queue.acknowledged();
        most = std::min(most, std::max(divide_up(std::int64_t{window}, settings_.mtu.count()),
                                       must_ask ? qp.queue.packets_out() + 1 : 0));
    }
    qp.most_out = static_cast<std::uint32_t>(most);
}

[[gnu::noinline]] void RoceRequester::fire_timer(Time now) {
    const QpIndex index = timeouts_.pop();
    if (index == host_call_timer) {
        make_host_call(now);
        set_host_timer();
    } else if (index == held_reply_timer) {
        act_on(now, held_replies_.pop());
    } else if (qps_[index].timer <= now) {
        check_deadline(now, index);
    }
}

[[gnu::noinline]] void RoceRequester::set_timer(QpIndex index) {
    Qp& qp = qps_[index];
    qp.timer = qp.deadline;
    if (qp.timer != never) timeouts_.add(qp.timer, index);
}

void RoceRequester::check_deadline(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    // Adaptive retransmission draws its first timeout at random, so that QPs do not all resend together.
    if (qp.deadline <= now && std::exchange(qp.lacks_jitter, false) && qp.timeouts == 0 &&
        settings_.has_noise && retries_.is_adaptive()) {
        qp.deadline += from_seconds(random_.uniform() * to_seconds(retries_.first_wait()) / 2);
    }
    if (qp.deadline <= now) time_out(now, index);
    set_timer(index);
}

void RoceRequester::time_out(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    qp.deadline = never;
    if (qp.is_closed()) return;
    if (retries_.is_exhausted_by(++qp.timeouts)) throw RetriesExhausted{qp.spec};
    ++server_.counts().timeouts;
    last_timeout_ = now;
    limit_packets_out(qp);
    qp.ack_owed_before = 0;
    qp.since_ack_request = settings_.ack_every;
    qp.queue.go_back();
    if (settings_.restarts_slowly()) {
        raise_event(
            now, index,
            {.type = cores::EventType::cnp, .psn = static_cast<std::uint32_t>(qp.queue.acknowledged())});
    }
    schedule(now, index);
}

[[gnu::noinline]] void RoceRequester::hold(Time now, Time delay, const HeldReply& reply) {
    if (delay == Time{}) {
        act_on(now, reply);
        return;
    }
    held_replies_.add(now + delay, reply);
    timeouts_.add(now + delay, held_reply_timer);
}

void RoceRequester::act_on(Time now, const HeldReply& reply) {
    if (reply.event.type == cores::EventType::nack) {
        SendQueue& queue = qps_[reply.qp].queue;
        const std::int64_t psn = widen_psn(reply.event.psn, queue.acknowledged());
        if (reply.missing != 0) {
            queue.repeat(psn, reply.missing);
        } else if (psn >= queue.acknowledged()) {
            on_acknowledged(now, reply.qp, psn);
            queue.go_back();
        }
    }
    raise_event(now, reply.qp, reply.event);
    schedule(now, reply.qp);
}

void RoceRequester::set_host_timer() {
    if (const Time at = next_host_call(); at != never) timeouts_.add(at, host_call_timer);
}

void RoceRequester::reset_host_timer() {
    timeouts_.cancel(host_call_timer);
    set_host_timer();
}

}  // namespace pcclab::fabric
