// The sending half of the RoCE transport. requester.cpp opens with an account of it.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "cluster/cluster.hpp"
#include "engine/scheduled_device.hpp"
#include "nic/nic_port.hpp"
#include "nic/nic_settings.hpp"
#include "nic/qp_spec.hpp"
#include "nic/retry_schedule.hpp"
#include "nic/roce/send_queue.hpp"
#include "support/random.hpp"

namespace pcclab::fabric {

/// A QP had no ACK for as long as its RetrySchedule allows.
struct RetriesExhausted : std::runtime_error {
    explicit RetriesExhausted(const QpSpec& spec)
        : std::runtime_error("a QP used up its retries"), qp(spec) {}
    QpSpec qp;
};

/// Runs reliable QPs, each paced at the rate that the firmware last gave its flow. It raises the firmware's
/// events and applies the results, and has no congestion control of its own.
class Requester {
public:
    struct QpStatus {
        QpSpec spec;
        Rate rate;
        /// A busy QP has data to send, or to have acknowledged.
        bool busy;
        /// The QP goes back at this time if no ACK comes. It is `never` if no ACK is owed.
        Time deadline;
    };

    /// What a QP has sent, and what it waits for.
    struct QpProgress {
        /// These count the packets that were sent for the first time and again, modulo 2^32.
        std::uint32_t fresh;
        std::uint32_t repeats;
        cores::RateUnits rate;
        bool is_busy;
        bool is_suspended;
        /// It has a packet that only pacing or its port holds back.
        bool can_send;
        /// It has timed out, or has packets to send again.
        bool is_recovering;
        /// An ACK has been owed since this time, which is `never` if none is.
        Time waits_since;
    };

    Requester(ScheduledDevice& server, const NicSettings& settings, std::span<NicPort> ports, NicClock clock,
              Random& random, cores::Cluster& cluster, std::vector<Completion>& completions)
        : server_(server),
          settings_(settings),
          ports_(ports),
          clock_(clock),
          random_(random),
          cluster_(cluster),
          completions_(completions),
          retries_(settings) {}

    QpIndex open(const QpSpec& spec);
    void post(Time now, QpIndex index, Bytes size);
    /// Stops the QP for good. It sends nothing more, and completes no message.
    void close(QpIndex index);

    // requester_skips.cpp has these, with which a span of time is skipped.

    /// The QP sends nothing until resume(). It still takes replies, and its timer still runs.
    void suspend(QpIndex index);
    void resume(Time now, QpIndex index);
    /// Returns how many packets leave_out() may take from the QP.
    std::int64_t unsent_packets(QpIndex index) const { return qps_[index].queue.unsent_of_last(); }
    /// Shortens the QP's last message by this many full packets.
    void leave_out(QpIndex index, std::int64_t packets) { qps_[index].queue.shorten_last(packets); }
    /// Sets the clock of the firmware's timestamps back, or forward by a span that is negative.
    void set_clock_back(Time span);
    Time clock_loss() const { return clock_loss_; }
    Time last_probe() const { return last_probe_; }

    /// Takes an ACK, NAK, CNP or reply to a probe.
    void on_reply(Time now, const Packet& packet);
    /// Sends one packet of a QP that is due, if there is one. Returns its size on the wire.
    Bytes transmit(Time now, NicPort& port);
    /// Gives a flow the rate that a handler returned, and notes its request for a probe.
    void apply_result(Time now, cores::FlowId id, cores::CcResult result);

    /// Sets a timer for the next of the settings' calls that is for this NIC.
    void schedule_host_call();

    Time next_timer() const { return timeouts_.next_time(); }
    /// Handles the timer that is due. Throws RetriesExhausted and FirmwareFault.
    void fire_timer(Time now);

    std::uint64_t rate_changes() const { return rate_changes_; }
    std::uint32_t qps() const { return static_cast<std::uint32_t>(qps_.size()); }
    QpStatus status(QpIndex index) const;
    QpProgress progress(QpIndex index) const;
    Time last_timeout() const { return last_timeout_; }

private:
    static constexpr QpIndex no_qp = UINT32_MAX;
    /// In the queue of timers these stand for the next host call and the next held reply, which spares every
    /// packet a look at other queues.
    static constexpr QpIndex host_call_timer = no_qp;
    static constexpr QpIndex held_reply_timer = no_qp - 1;

    /// Says which of its port's queues a QP is in.
    enum class QueueState : std::uint8_t { idle, pacing, due };

    enum class Gate : std::uint8_t { open, suspended, closed };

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
        /// The gate, the send queue and recovery allow this many packets to be unacknowledged.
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

    // requester_timers.cpp has these.

    void limit_packets_out(Qp& qp) const;
    void set_timer(QpIndex index);
    void check_deadline(Time now, QpIndex index);
    void time_out(Time now, QpIndex index);
    void hold(Time now, Time delay, const HeldReply& reply);
    void act_on(Time now, const HeldReply& reply);
    void make_host_call(Time now);

    ScheduledDevice& server_;
    const NicSettings& settings_;
    std::span<NicPort> ports_;
    NicClock clock_;
    /// The clock has been set back by this much in all.
    Time clock_loss_{};
    Random& random_;
    cores::Cluster& cluster_;
    std::vector<Completion>& completions_;
    TrackedVector<Qp> qps_;
    TrackedVector<Flow> flows_;
    QpMap index_;
    /// With a context for each destination, this maps a pair of ports to their flow.
    QpMap shared_flows_;
    TimerQueue<QpIndex> timeouts_;
    RetrySchedule retries_;
    Time last_timeout_{};
    Time last_probe_{};
    TimerQueue<HeldReply> held_replies_;
    std::uint64_t replies_held_ = 0;
    std::uint64_t rate_changes_ = 0;
    std::size_t next_call_ = 0;
    std::uint32_t next_probe_number_ = 0;
};

}  // namespace pcclab::fabric
