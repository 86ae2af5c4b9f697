// The sending half of the UET transport. uet_requester.cpp opens with an account of it.
#pragma once

#include "nic/requester.hpp"
#include "nic/uet/credit_account.hpp"
#include "nic/uet/entropy_source.hpp"
#include "nic/uet/sent_packets.hpp"

namespace pcclab::fabric {

class UetRequester final : public Requester {
public:
    explicit UetRequester(const NicParts& parts);

    QpIndex open(const QpSpec& spec) override;
    void post(Time now, QpIndex index, Bytes size) override;
    void close(QpIndex index) override { qps_[index].gate = Gate::closed; }
    std::uint32_t qps() const override { return qps_.size(); }
    QpStatus status(QpIndex index) const override;
    QpProgress progress(QpIndex index) const override;
    void suspend(QpIndex index) override;
    void resume(Time now, QpIndex index) override;
    std::int64_t unsent_packets(QpIndex index) const override { return qps_[index].queue.unsent_of_last(); }
    void leave_out(QpIndex index, std::int64_t packets) override;

    /// Takes a SACK, a NACK or a pull.
    void on_reply(Time now, const Packet& packet);
    /// Sends one packet of a QP that is due, if there is one. Returns its size on the wire.
    Bytes transmit(Time now, NicPort& port);
    void apply_result(Time now, cores::FlowId id, const cores::CcResult& result);
    Time next_timer() const { return timers_.next_time(); }
    /// Handles the timer that is due. Throws RetriesExhausted and FirmwareFault.
    void fire_timer(Time now);

    void tidy() { qps_.tidy(); }
    void list_state(State& state) {
        list_totals(state);
        state(qps_, index_, timers_, waiting_);
    }

private:
    using Record = uet::SentPackets::Record;
    /// A set of the QP's planes, with a bit for each.
    using PlaneMask = std::uint8_t;

    enum class TimerKind : std::uint8_t { resend, pacing, host_call };

    struct Qp {
        bool has_work() const { return unsent > Bytes{} || sent.to_repeat() > Bytes{}; }
        bool is_busy() const { return gate != Gate::closed && !queue.is_drained(); }

        QpSpec spec;
        uet::CreditAccount credit;
        std::uint32_t window;
        cores::RateUnits rate;
        /// This is the first of the NIC's ports that the QP uses.
        std::uint8_t port;
        /// The QP sends on the planes that have a route, and waits in the queues of these ports.
        PlaneMask planes = 0;
        PlaneMask due = 0;
        Gate gate = Gate::open;
        /// A request has gone since the last data packet or pull.
        bool has_requested = false;
        bool has_timed_out = false;
        uet::EntropySource entropy;
        /// This counts the posted bytes that have never been sent, with their headers.
        Bytes unsent;
        std::uint32_t repeats = 0;
        /// The next TX event covers these.
        std::uint32_t burst_packets = 0;
        Bytes burst_bytes;
        /// The last packet left at `last_sent` and had this size, so the next may leave at `release`.
        Bytes last_size;
        Time last_sent{};
        Time release{};
        /// The receiver was last heard at this time, or else the QP last had nothing to do.
        Time heard_at{};
        /// The QP's valid entries in the queue of timers are at these times.
        Time resend_timer = never;
        Time pacing_timer = never;
        SendQueue queue;
        uet::SentPackets sent;
    };

    Bytes frame() const { return settings_.mtu + settings_.header; }
    Rate line_rate(const Qp& qp) const { return Rate{ports_[qp.port].rate.bps() * qp.spec.planes}; }
    void find_planes(Qp& qp) const;
    bool has_room(const Qp& qp, Bytes more = {}) const;
    bool has_credit(const Qp& qp) const { return !settings_.uet.credits || qp.credit.has_credit(); }
    bool can_send(const Qp& qp) const {
        return qp.gate == Gate::open && qp.has_work() && has_room(qp) && has_credit(qp);
    }
    void update_release(Qp& qp) const;
    void schedule(Time now, QpIndex index);
    Packet make_request(PacketKind kind, Qp& qp, std::uint32_t plane, std::uint8_t entropy, Bytes size);
    Bytes send_data(Time now, QpIndex index, std::uint32_t plane);
    void send_request(Time now, QpIndex index);
    void on_sack(Time now, QpIndex index, const Packet& packet);
    void lose(Time now, QpIndex index, std::int64_t psn, std::uint8_t reason, std::uint8_t reply_flags);
    cores::Event feedback_on(Time now, const Record* record, std::uint8_t reply_flags) const;
    void raise_event(Time now, QpIndex index, cores::Event event);
    void take_result(Qp& qp, const cores::CcResult& result);

    // uet_timers.cpp has these.

    Time patience(Time now, const Qp& qp) const;
    void set_resend_timer(QpIndex index, Time at);
    void on_resend_timer(Time now, QpIndex index);
    void set_host_timer();
    void reset_host_timer() override;

    const Routes* const& routes_;
    /// A QP's flow has its index plus this for an id, since the receiver's pacer may have the first.
    cores::FlowId first_flow_;
    PackingTable<Qp> qps_;
    QpMap index_;
    TimerQueue<std::pair<TimerKind, QpIndex>> timers_;
    /// This many QPs wait for a port.
    std::uint32_t waiting_ = 0;
};

}  // namespace pcclab::fabric
