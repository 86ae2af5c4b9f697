// Firmware on emulated cores, in real time, pacing real QPs.
#pragma once

#include <map>

#include "backend/testbed/verbs/qp_layout.hpp"
#include "cluster/cluster.hpp"
#include "nic/nic_port.hpp"
#include "results/testbed_record.hpp"
#include "workload/program/latencies.hpp"

namespace pcclab {

/// It is told what happens on a rank's QPs, and says when each may send. It calls no verb. Whatever raises an
/// event throws FirmwareFault.
class FirmwareLoop {
public:
    /// `mtu` is the path's.
    FirmwareLoop(const Scenario& scenario, HostId rank, std::size_t qps, Bytes mtu);

    /// The QP carries a new flow from here on, with a fresh context.
    void begin_flow(std::uint32_t qp, Time now, std::uint32_t number, HostId peer);
    /// The QP could not have sent before now, so it has no lost time to make up.
    void on_backlog(std::uint32_t qp, Time now) { qps_[qp].backlog_since = now; }

    Bytes burst() const { return burst_; }
    /// When its next burst may leave.
    Time release(std::uint32_t qp) const;
    /// The most that it may have unacknowledged.
    Bytes window(std::uint32_t qp) const;
    bool has_moving_window() const { return nic_.window_follows_rate; }
    /// Whether a probe is to go ahead of its next burst.
    bool take_probe(std::uint32_t qp);
    void on_burst(std::uint32_t qp, Time now, Bytes payload);
    /// The bursts since the last post make one TX event.
    void on_post(std::uint32_t qp, Time now, bool is_signaled);
    void on_acknowledged(std::uint32_t qp, Time now);
    void on_probe_reply(std::uint32_t qp, Time now, Time sent);
    /// A NIC counts these for the whole port, so each QP gets a share by what it has sent of late.
    void on_counters(Time now, double cnps, double nacks);

    /// Puts in force the verdicts that are due.
    void advance(Time now);
    Time next_due() const;

    /// NaN before its first flow.
    double rate_gbps(std::uint32_t qp) const;
    const cores::Cluster& cluster() const { return cluster_; }
    std::uint64_t rate_changes() const { return rate_changes_; }
    /// All but what concerns the counters.
    LoopTiming timing() const;

private:
    static constexpr cores::FlowId no_flow = UINT32_MAX;

    struct PacedFlow {
        cores::RateUnits rate;
        std::uint32_t tag;
        bool wants_probe = false;
        /// Of the events that have had no verdict.
        Time oldest_event = never;
        Time newest_event{};
    };

    struct PacedQp {
        cores::FlowId flow = no_flow;
        std::uint32_t number = 0;
        Time backlog_since{};
        /// When the last burst should have left, and its size on the wire.
        Time burst_start{};
        Bytes burst;
        std::uint32_t psn = 0;
        cores::Event unposted{.count = 0};
        double recent_bytes = 0;
        /// Fractions of a CNP and of a NACK.
        std::array<double, 2> owed{};
    };

    Time time_at_rate(Bytes size, cores::RateUnits rate) const;
    void raise(std::uint32_t qp, Time now, cores::Event event);
    void obey(cores::FlowId id, Time now, cores::CcResult verdict);

    const fabric::NicSettings& nic_;
    const TestbedChoice& testbed_;
    HostId rank_;
    Rate line_rate_;
    Period byte_time_;
    Bytes mtu_;
    Bytes burst_;
    fabric::NicClock clock_;
    cores::Cluster cluster_;
    std::vector<PacedQp> qps_;
    std::vector<PacedFlow> flows_;
    std::map<HostId, cores::FlowId> flow_of_peer_;
    std::size_t next_call_ = 0;
    std::uint64_t rate_changes_ = 0;
    Latencies control_delay_;
    Latencies lateness_;
    Latencies probe_rtt_;
};

}  // namespace pcclab
