// The receiving half of the RoCE transport, which also makes CNPs. roce_responder.cpp opens with an account
// of it.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nic/requester.hpp"
#include "nic/responder.hpp"

namespace pcclab::fabric {

/// Puts packets in order, and answers with ACKs, NAKs, CNPs and replies to probes.
class RoceResponder final : public Responder {
public:
    explicit RoceResponder(const NicParts& parts)
        : counts_(parts.server.counts()),
          settings_(parts.settings),
          ports_(parts.ports),
          clock_(parts.clock),
          completions_(parts.completions) {}

    void on_data(Time now, const Packet& packet);
    void on_probe(Time now, const Packet& packet);

    Time next_timer() const { return timers_.next_time(); }
    void fire_timer(Time now);

    /// Sends every QP a CNP each `interval`, marked or not. `never` ends the storm.
    void set_cnp_storm(Time now, Time interval);

    ReceivedPayload received(QpIndex index) const override { return qps_[index].received; }

    void tidy() { qps_.tidy(); }
    void list_state(State& state) {
        list_totals(state);
        state(qps_, timers_, next_cnp_, storm_interval_, storm_timer_runs_, storm_turn_);
    }

private:
    /// Stands for a packet that came early, or for the hole where one belongs.
    struct EarlyPacket {
        bool present = false;
        std::uint8_t flags = 0;
    };

    /// A QP keeps this from the first time that a packet comes out of order.
    struct Gaps {
        /// The entries run from the QP's `expected` PSN on. It is null while early packets are thrown away.
        std::unique_ptr<std::deque<EarlyPacket>> early;
        bool timer_runs = false;
        /// Holes before this are old enough to ask for when the timer fires.
        std::int64_t overdue_before = 0;
        /// Go-back-N keeps the time of the NAK for the present gap, and the last PSN that it threw away.
        std::optional<Time> last_nak;
        std::int64_t last_discarded = 0;
    };

    struct Qp {
        EndpointPair ends;
        QpLabel label;
        Priority priority;
        std::int64_t expected = 0;
        ReceivedPayload received;
        /// The latest CNP is for this time, which may lie ahead.
        Time last_cnp = -never / 2;
        std::unique_ptr<Gaps> gaps;
    };

    enum class TimerKind : std::uint8_t { cnp, gap, storm };
    using Timer = std::pair<TimerKind, QpIndex>;

    QpIndex find_or_add(const Packet& packet);
    QpIndex add(const Packet& packet);
    bool deliver(Time now, Qp& qp, EarlyPacket packet);
    bool deliver_early(Time now, Qp& qp);
    void on_gap(Time now, QpIndex index, std::int64_t psn, const Packet& packet);
    void send_nak(Time now, QpIndex index, std::int64_t psn, std::int64_t missing = 0);
    void nak_holes(Time now, QpIndex index);
    void start_gap_timer(Time now, QpIndex index);
    void on_mark(Time now, QpIndex index);
    void send_cnp(const Qp& qp);
    void count_cnp();
    void send_storm_cnp(Time now);
    void acknowledge(const Qp& qp, PacketKind kind, std::int64_t psn, std::int64_t missing = 0,
                     std::uint8_t flags = 0);
    void queue_reply(const Packet& packet);

    PacketCounts& counts_;
    const NicSettings& settings_;
    std::span<NicPort> ports_;
    NicClock clock_;
    std::vector<Completion>& completions_;
    PackingTable<Qp> qps_;
    TimerQueue<Timer> timers_;
    /// Where QPs share the CNP interval, this maps a sender's port, or this NIC's, to when the interval ends.
    tsl::robin_map<Endpoint, Time> next_cnp_;
    Time storm_interval_ = never;
    bool storm_timer_runs_ = false;
    std::size_t storm_turn_ = 0;
};

}  // namespace pcclab::fabric
