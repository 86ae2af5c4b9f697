#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "cluster/cluster.hpp"
#include "link/probe_store.hpp"
#include "nic/nic_port.hpp"
#include "nic/nic_settings.hpp"
#include "nic/qp_spec.hpp"
#include "nic/roce/send_queue.hpp"

namespace pcclab::fabric {

/// A QP timed out more often in a row than `retries` allows.
struct RetriesExhausted : std::runtime_error {
    explicit RetriesExhausted(const QpSpec& spec)
        : std::runtime_error("a QP used up its retries"), qp(spec) {}
    QpSpec qp;
};

/// The sending half of a NIC: reliable QPs, each paced at the rate that the firmware last gave its flow.
/// It raises the firmware's events and obeys its verdicts, and has no congestion control of its own.
class Requester {
public:
    struct Stats {
        std::uint64_t data_packets = 0;
        std::uint64_t retransmitted = 0;
        std::uint64_t timeouts = 0;
        std::uint64_t rate_changes = 0;
    };

    struct QpStatus {
        QpSpec spec;
        Rate rate;
        /// It has data to send, or to have acknowledged.
        bool busy;
        /// When it will send again if no ACK comes, or `never`.
        Time deadline;
    };

    Requester(const NicSettings& settings, std::span<NicPort> ports, NicClock clock, cores::Cluster& cluster,
              std::vector<Completion>& completions)
        : settings_(settings), ports_(ports), clock_(clock), cluster_(cluster), completions_(completions) {}

    QpIndex open(const QpSpec& spec);
    void post(Time now, QpIndex index, Bytes size);
    /// Drops what has not been sent yet. Nothing may be posted afterwards, and no message completes.
    void close(QpIndex index) { qps_[index].closed = true; }

    /// Takes an ACK, NAK, CNP or reply to a probe.
    void on_reply(Time now, const Packet& packet);
    /// Sends one packet of a QP that is due, if there is one. Returns its size on the wire.
    Bytes transmit(Time now, NicPort& port);
    void obey(Time now, cores::FlowId id, cores::CcResult verdict);

    void keep_probes_in(ProbeStore& store) { probes_ = &store; }
    /// Sets a timer for the next of the settings' calls that is for this NIC.
    void await_host_call();

    Time next_timer() const { return timeouts_.next_time(); }
    /// Throws RetriesExhausted, and FirmwareFault.
    void fire_timer(Time now);

    void outline(PrefetchList& footprint, Time since) const;

    const Stats& stats() const { return stats_; }
    std::uint32_t qps() const { return static_cast<std::uint32_t>(qps_.size()); }
    QpStatus status(QpIndex index) const;

private:
    static constexpr QpIndex no_qp = UINT32_MAX;

    /// Where a QP is in its port's queues.
    enum class Place : std::uint8_t { idle, pacing, due };

    struct Burst {
        Time start{};
        std::uint32_t packets = 0;
        std::uint32_t bytes = 0;
        std::uint8_t flags = 0;
    };

    struct Qp {
        QpSpec spec;
        cores::FlowId flow;
        QpIndex next_in_flow;
        std::uint8_t port;
        Place place = Place::idle;
        bool in_burst = false;
        bool timer_runs = false;
        bool closed = false;
        std::uint8_t retries = 0;
        std::uint32_t since_ack_request = 0;
        /// The one being sent, or the last.
        Burst burst;
        /// When the next burst may start, and the time of this QP's live entry in the pacing queue.
        Time release{};
        Time pacing_entry{};
        /// An ACK is owed for everything before this PSN.
        std::int64_t ack_owed_before = 0;
        Time deadline = never;
        SendQueue queue;
    };

    /// What one firmware context governs. Its rate applies to each of its QPs, not to their sum.
    struct Flow {
        cores::RateUnits rate;
        std::uint32_t tag;
        QpIndex first_qp = no_qp;
        bool wants_probe = false;
    };

    cores::FlowId flow_for(const QpSpec& spec, const NicPort& port);
    bool can_send(const Qp& qp) const;
    void update_release(Qp& qp) const;
    void schedule(Time now, QpIndex index);
    void admit_paced(Time now, NicPort& port);
    Bytes send_probe(Time now, Qp& qp);
    Bytes send_data(Time now, QpIndex index);
    void end_burst(Time now, QpIndex index);
    void on_acknowledged(Time now, QpIndex index, std::int64_t psn);
    void make_host_call(Time now);
    void expect_ack(Time now, QpIndex index);
    void raise(Time now, QpIndex index, cores::Event event);

    const NicSettings& settings_;
    std::span<NicPort> ports_;
    NicClock clock_;
    cores::Cluster& cluster_;
    std::vector<Completion>& completions_;
    std::vector<Qp> qps_;
    std::vector<Flow> flows_;
    QpMap index_;
    /// With a context for each destination: from the two ports to the flow.
    QpMap shared_flows_;
    /// `no_qp` stands for the next host call, which spares every packet a look at another queue.
    TimerQueue<QpIndex> timeouts_;
    Stats stats_;
    std::size_t next_call_ = 0;
    ProbeStore* probes_ = nullptr;
};

}  // namespace pcclab::fabric
