// The sending half of the RoCE transport. roce_requester.cpp opens with an account of it.
#pragma once

#include <compare>

#include "nic/requester.hpp"
#include "nic/retry_schedule.hpp"

namespace pcclab::fabric {

/// Each QP is paced at the rate that the firmware last gave its flow.
class RoceRequester final : public Requester {
public:
    explicit RoceRequester(const NicParts& parts);

    QpIndex open(const QpSpec& spec) override;
    void post(Time now, QpIndex index, Bytes size) override;
    void close(QpIndex index) override;
    std::uint32_t qps() const override { return qps_.size(); }
    QpStatus status(QpIndex index) const override;
    QpProgress progress(QpIndex index) const override;
    void suspend(QpIndex index) override;
    void resume(Time now, QpIndex index) override;
    std::int64_t unsent_packets(QpIndex index) const override { return qps_[index].queue.unsent_of_last(); }
    void leave_out(QpIndex index, std::int64_t packets) override { qps_[index].queue.shorten_last(packets); }

    /// Takes an ACK, NAK, CNP or reply to a probe.
    void on_reply(Time now, const Packet& packet);
    /// Sends one packet of a QP that is due, if there is one. Returns its size on the wire.
    Bytes transmit(Time now, NicPort& port);
    /// Gives a flow the rate and any window that a handler returned, and notes its request for a probe.
    void apply_result(Time now, cores::FlowId id, const cores::CcResult& result);

    Time next_timer() const { return timeouts_.next_time(); }
    /// Handles the timer that is due. Throws RetriesExhausted and FirmwareFault.
    void fire_timer(Time now);

    void tidy() {
        qps_.tidy();
        flows_.tidy();
        held_replies_.tidy();
    }
    void list_state(State& state) {
        list_totals(state);
        state(qps_, flows_, index_, shared_flows_, timeouts_, held_replies_, replies_held_,
              next_probe_number_);
    }

private:
    static constexpr QpIndex no_qp = UINT32_MAX;
    /// In the queue of timers these stand for the next host call and the next held reply, which spares every
    /// packet a look at other queues.
    static constexpr QpIndex host_call_timer = no_qp;
    static constexpr QpIndex held_reply_timer = no_qp - 1;

    /// Says which of its port's queues a QP is in.
    enum class QueueState : std::uint8_t { idle, pacing, due };

    struct Burst {
        Time start{};
        std::uint32_t packets = 0;
        std::uint32_t bytes = 0;
        std::uint8_t flags = 0;
    };

    struct Qp {
        bool is_closed() const { return gate == Gate::closed; }

        QpSpec spec;
        cores::FlowId flow;
        QpIndex next_in_flow;
        std::uint8_t port;
        QueueState state = QueueState::idle;
        bool in_burst = false;
        /// The timer's jitter has yet to be added to the deadline.
        bool lacks_jitter = false;
        /// This counts the timeouts since the last progress.
        std::uint16_t timeouts = 0;
        Gate gate = Gate::open;
        /// A QP that is not in its flow's list misses the changes of rate, so its `release` may be stale.
        bool is_listed = true;
        /// Its flow has a window, so `most_out` is worked out again at each ACK.
        bool has_window = false;
        /// The gate, the send queue, recovery and the firmware allow this many packets to be unacknowledged.
        std::uint32_t most_out = 0;
        std::uint32_t since_ack_request = 0;
        std::uint32_t repeats = 0;
        /// This is the burst that is being sent, or else the last one.
        Burst burst;
        /// The next burst may start at `release`. The QP's valid entry in the pacing queue is the one at
        /// `pacing_entry`.
        Time release{};
        Time pacing_entry{};
        /// An ACK is owed for everything before this PSN.
        std::int64_t ack_owed_before = 0;
        /// The QP's valid entry in the queue of timers is the one at `timer`, which is not after `deadline`.
        Time deadline = never;
        Time timer = never;
        SendQueue queue;
    };

    /// A flow is what one firmware context governs. Its rate applies to each of its QPs, not to their sum.
    struct Flow {
        cores::RateUnits rate;
        std::uint32_t tag;
        QpIndex first_qp = no_qp;
        std::uint32_t window = no_window;
        bool wants_probe = false;
        Time next_probe{};
    };

    /// A NAK or the reply to a probe, which the NIC has yet to act on.
    struct HeldReply {
        bool operator==(const HeldReply& other) const { return order == other.order; }
        std::strong_ordering operator<=>(const HeldReply& other) const { return order <=> other.order; }

        std::uint64_t order;
        QpIndex qp;
        /// A NAK names this many missing packets, or 0 for all from its PSN on.
        std::uint32_t missing;
        cores::Event event;
    };

    cores::FlowId flow_for(const QpSpec& spec, const NicPort& port);
    bool can_send(const Qp& qp) const;
    void update_release(Qp& qp) const;
    void list_again(QpIndex index);
    void apply_shared_rate(Time now, Flow& flow);
    void schedule(Time now, QpIndex index);
    void release_paced_qps(Time now, NicPort& port);
    Bytes send_probe(Time now, Qp& qp);
    Bytes send_data(Time now, QpIndex index);
    void end_burst(Time now, QpIndex index);
    cores::Event rtt_event(const Packet& reply);
    void on_probe_reply(Time now, QpIndex index, const Packet& reply);
    void on_acknowledged(Time now, QpIndex index, std::int64_t psn);
    void expect_ack(Time now, QpIndex index);
    void raise_event(Time now, QpIndex index, cores::Event event);

    // roce_timers.cpp has these.

    void limit_packets_out(Qp& qp) const;
    void set_timer(QpIndex index);
    void check_deadline(Time now, QpIndex index);
    void time_out(Time now, QpIndex index);
    void hold(Time now, Time delay, const HeldReply& reply);
    void act_on(Time now, const HeldReply& reply);
    void set_host_timer();
    void reset_host_timer() override;

    PackingTable<Qp> qps_;
    PackingTable<Flow> flows_;
    QpMap index_;
    /// With a context for each destination, this maps a pair of ports to their flow.
    QpMap shared_flows_;
    TimerQueue<QpIndex> timeouts_;
    RetrySchedule retries_;
    TimerQueue<HeldReply> held_replies_;
    std::uint64_t replies_held_ = 0;
    std::uint32_t next_probe_number_ = 0;
};

}  // namespace pcclab::fabric
