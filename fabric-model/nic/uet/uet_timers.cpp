// What a UET requester does after a delay: timeouts, pacing, and the host's calls.
#include "nic/retry_schedule.hpp"
#include "nic/uet/uet_requester.hpp"

namespace pcclab::fabric {

void UetRequester::fire_timer(Time now) {
    const auto [kind, index] = timers_.pop();
    if (kind == TimerKind::host_call) {
        make_host_call(now);
        set_host_timer();
    } else if (kind == TimerKind::resend) {
        if (qps_[index].resend_timer <= now) on_resend_timer(now, index);
    } else if (qps_[index].pacing_timer <= now) {
        qps_[index].pacing_timer = never;
        schedule(now, index);
    }
}

void UetRequester::set_host_timer() {
    if (const Time at = next_host_call(); at != never) timers_.add(at, {TimerKind::host_call, 0});
}

void UetRequester::reset_host_timer() {
    timers_.cancel({TimerKind::host_call, 0});
    set_host_timer();
}

void UetRequester::set_resend_timer(QpIndex index, Time at) {
    qps_[index].resend_timer = at;
    timers_.add(at, {TimerKind::resend, index});
}

/// The timeout is fixed for the first several tries. After that it grows with the receiver's silence, so that
/// a QP does not fill a dead path for the whole of an outage. A turn for credit may be long in coming.
Time UetRequester::patience(Time now, const Qp& qp) const {
    constexpr std::int64_t fixed_tries = 8;
    const Time usual = settings_.uet.resend_timeout;
    const Time silence = now - qp.heard_at;
    return qp.sent.in_flight() > Bytes{} ? std::max(usual, silence / fixed_tries)
                                         : std::max(usual * 4, silence);
}

/// The timer follows the oldest packet in flight. It is not moved by each SACK, but set again if it is early.
void UetRequester::on_resend_timer(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    const bool had_none_in_flight = qp.sent.in_flight() == Bytes{};
    qp.resend_timer = never;
    if (!qp.is_busy()) return;
    find_planes(qp);
    const Time wait = patience(now, qp);
    const auto give_up_if_due = [&] {
        if (now - qp.heard_at >= RetrySchedule{settings_}.total()) throw RetriesExhausted{qp.spec};
    };
    for (const auto* oldest = qp.sent.oldest(); oldest != nullptr; oldest = qp.sent.oldest()) {
        if (oldest->at + wait > now) {
            set_resend_timer(index, oldest->at + wait);
            break;
        }
        // A QP that was suspended had no packet left on which to ask for a SACK.
        if (qp.gate == Gate::suspended && !qp.sent.awaits_sack() && !qp.has_requested) {
            set_resend_timer(index, now + wait);
            break;
        }
        give_up_if_due();
        ++server_.counts().timeouts;
        last_timeout_ = now;
        qp.has_timed_out = true;
        lose(now, index, oldest->psn, cores::trim_reason::timeout, packet_flag::delayed);
    }
    if (had_none_in_flight && qp.gate == Gate::open && qp.has_work() && !has_credit(qp)) {
        // The request or its pull may have been lost.
        give_up_if_due();
        if (now - qp.heard_at >= settings_.uet.resend_timeout * 4) send_request(now, index);
    }
    schedule(now, index);
}

}  // namespace pcclab::fabric
