// Runs firmware on emulated cores, in real time, to pace real QPs.
#pragma once

#include <map>

#include "backend/testbed/common/testbed_record.hpp"
#include "backend/testbed/verbs/qp_layout.hpp"
#include "cluster/cluster.hpp"
#include "nic/nic_port.hpp"
#include "workload/latency_histogram.hpp"

namespace pcclab {

/// Turns what happens on a rank's QPs into firmware events, and says when each QP may send. It calls no verb.
/// Any function that raises an event may throw FirmwareFault.
class FirmwareLoop {
public:
    /// `mtu` is the path MTU.
    FirmwareLoop(const Scenario& scenario, HostId rank, std::size_t qps, Bytes mtu);

    /// The QP carries a new flow from here on, with a fresh context.
    void begin_flow(std::uint32_t qp, Time now, std::uint32_t number, HostId peer);
    /// The QP could not have sent before now, so it has no lost time to make up.
    void on_backlog(std::uint32_t qp, Time now) { qps_[qp].backlog_since = now; }

    Bytes burst() const { return burst_; }
    /// Returns the time at which the QP's next burst may leave.
    Time release(std::uint32_t qp) const;
    /// Returns the most bytes that the QP may have unacknowledged.
    Bytes window(std::uint32_t qp) const;
    bool has_moving_window() const { return nic_.window_follows_rate; }
    /// Returns whether an RTT probe must go ahead of the QP's next burst, and clears that request.
    bool take_probe(std::uint32_t qp);
    void on_burst(std::uint32_t qp, Time now, Bytes payload);
    /// Raises one TX event for the bursts since the last post.
    void on_post(std::uint32_t qp, Time now, bool is_signaled);
    void on_acknowledged(std::uint32_t qp, Time now);
    void on_probe_reply(std::uint32_t qp, Time now, Time sent);
    /// A NIC counts CNPs and NACKs for the whole port, so each QP gets a share in proportion to what it has
    /// sent lately.
    void on_counters(Time now, double cnps, double nacks);

    /// Applies the results of the handlers that have finished by `now`, and makes the timed calls that are
    /// due.
    void advance(Time now);
    Time next_due() const;

    /// Returns NaN before the QP's first flow.
    double rate_gbps(std::uint32_t qp) const;
    const cores::Cluster& cluster() const { return cluster_; }
    std::uint64_t rate_changes() const { return rate_changes_; }
    /// Leaves the fields about the NIC's counters for CounterSampler to fill.
    LoopTiming timing() const;

private:
    static constexpr cores::FlowId no_flow = UINT32_MAX;

    struct PacedFlow {
        cores::RateUnits rate;
        std::uint32_t tag;
        bool wants_probe = false;
        /// The times of the oldest and newest events that have had no result yet.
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
        /// The fractions of a CNP and of a NACK that are carried over to the next reading.
        std::array<double, 2> owed{};
    };

    Time time_at_rate(Bytes size, cores::RateUnits rate) const;
    void raise(std::uint32_t qp, Time now, cores::Event event);
    void apply_result(cores::FlowId id, Time now, cores::CcResult result);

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
    LatencyHistogram control_delay_;
    LatencyHistogram lateness_;
    LatencyHistogram probe_rtt_;
};

}  // namespace pcclab
