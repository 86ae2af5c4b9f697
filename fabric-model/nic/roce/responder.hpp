#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "nic/nic_port.hpp"
#include "nic/nic_settings.hpp"

namespace pcclab::fabric {

/// The payload of a QP that its receiver has kept, and when the last of it came.
struct Received {
    Bytes payload;
    Time last{};
};

/// The receiving half of a NIC: it puts packets in order, and answers with ACKs, NAKs, CNPs and replies to
/// probes. It learns of a QP from the QP's first packet.
class Responder {
public:
    Responder(const NicSettings& settings, std::span<NicPort> ports, NicClock clock,
              std::vector<Completion>& completions)
        : settings_(settings), ports_(ports), clock_(clock), completions_(completions) {}

    void on_data(Time now, const Packet& packet);
    void on_probe(Time now, const Packet& packet);

    Time next_timer() const { return timers_.next_time(); }
    void fire_timer(Time now);

    /// Sends every QP a CNP each `interval`, marked or not. `never` ends the storm.
    void set_cnp_storm(Time now, Time interval);

    void outline(PrefetchList& footprint, Time since) const;

    Received received(QpKey key) const;
    const std::vector<Bytes>& delivered_by_group() const { return delivered_by_group_; }
    Time last_delivery() const { return last_delivery_; }
    /// With the marks that were echoed on ACKs.
    std::uint64_t cnps() const { return cnps_; }

private:
    /// A packet that came early, or the hole where one belongs.
    struct Held {
        bool present = false;
        std::uint8_t flags = 0;
    };

    /// What a QP keeps from the first time that a packet comes out of order.
    struct Gaps {
        /// From the QP's `expected` on. Null while early packets are thrown away.
        std::unique_ptr<std::deque<Held>> early;
        bool timer_runs = false;
        /// Holes before this are old enough to ask for when the timer fires.
        std::int64_t overdue_before = 0;
        /// For go-back-N: the last NAK, and the last PSN that was thrown away since.
        Time last_nak = -never / 2;
        std::int64_t last_discarded = 0;
    };

    struct Qp {
        EndpointPair ends;
        QpLabel label;
        Priority priority;
        std::int64_t expected = 0;
        Received received;
        /// When the latest CNP was decided on, which may lie ahead.
        Time last_cnp = -never / 2;
        std::unique_ptr<Gaps> gaps;
    };

    enum class TimerKind : std::uint8_t { cnp, gap, storm };
    using Timer = std::pair<TimerKind, QpIndex>;

    QpIndex find(const Packet& packet);
    QpIndex add(const Packet& packet);
    void place(Time now, Qp& qp, const Packet& packet);
    bool deliver(Time now, Qp& qp, Held packet);
    bool deliver_early(Time now, Qp& qp);
    void on_gap(Time now, QpIndex index, std::int64_t psn, const Packet& packet);
    void ask_for_holes(Time now, QpIndex index);
    void start_gap_timer(Time now, QpIndex index);
    void on_mark(Time now, QpIndex index);
    void send_cnp(const Qp& qp);
    void send_storm_cnp(Time now);
    void acknowledge(const Qp& qp, PacketKind kind, std::int64_t psn, std::int64_t missing = 0,
                     std::uint8_t flags = 0);
    void reply(const Packet& packet);
    /// A NAK can be lost too, so a gap that lasts is reported again.
    Time nak_interval() const { return settings_.timeout / 8; }

    const NicSettings& settings_;
    std::span<NicPort> ports_;
    NicClock clock_;
    std::vector<Completion>& completions_;
    QpMap index_;
    std::vector<Qp> qps_;
    TimerQueue<Timer> timers_;
    std::vector<Bytes> delivered_by_group_;
    Time last_delivery_{};
    std::uint64_t cnps_ = 0;
    Time storm_interval_ = never;
    bool storm_timer_runs_ = false;
    std::size_t storm_turn_ = 0;
};

}  // namespace pcclab::fabric
