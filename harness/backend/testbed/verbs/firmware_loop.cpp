#include "backend/testbed/verbs/firmware_loop.hpp"

#include <algorithm>
#include <cassert>

#include "backend/testbed/common/testbed_choice.hpp"
#include "support/random.hpp"

namespace pcclab {
namespace {

using cores::EventType;
using cores::line_rate_units;

std::optional<DelaySpread> spread_of(const LatencyHistogram& latencies) {
    if (latencies.empty()) return std::nullopt;
    return DelaySpread{latencies.percentile(0.5), latencies.percentile(0.99), latencies.max()};
}

}  // namespace

FirmwareLoop::FirmwareLoop(const Scenario& scenario, HostId rank, std::size_t qps, Bytes mtu)
    : nic_(scenario.fabric.nic),
      testbed_(*scenario.testbed),
      rank_(rank),
      line_rate_(stated_rate(scenario, rank)),
      byte_time_(line_rate_),
      mtu_(mtu),
      burst_(mtu * divide_up(nic_.burst.count(), mtu.count())),
      clock_{nic_.clock_offset.value_or(1ns * (mix(scenario.fabric.seed, rank) >> 32))},
      cluster_(nic_.cluster,
               scenario.firmware_of(scenario.topology().nic_owner(rank)).started(std::array{line_rate_})),
      qps_(qps) {
    cluster_.instance().nic_state().clock_offset = clock_.offset;
    cluster_.instance().nic_state().host = rank;
}

void FirmwareLoop::begin_flow(std::uint32_t qp, Time now, std::uint32_t number, HostId peer) {
    auto flow = static_cast<cores::FlowId>(flows_.size());
    if (nic_.flow == fabric::FlowScope::destination)
        flow = flow_of_peer_.try_emplace(peer, flow).first->second;
    if (flow == flows_.size()) {
        const double share = std::min(1.0, nic_.initial_rate.value_or(line_rate_).gbps() / line_rate_.gbps());
        flows_.push_back({static_cast<cores::RateUnits>(std::max(1.0, share * line_rate_units)),
                          static_cast<std::uint32_t>(mix(rank_, flow))});
        cluster_.add_flow();
    }
    qps_[qp] = {flow, number, now};
}

Time FirmwareLoop::time_at_rate(Bytes size, cores::RateUnits rate) const {
    const auto at_line_rate =
        static_cast<double>((byte_time_ * static_cast<std::uint64_t>(size.count())).count());
    return Time{static_cast<std::int64_t>(std::min(1e18, at_line_rate * line_rate_units / rate))};
}

/// As on the simulated NIC, the gap after the last burst is worked out at the present rate.
Time FirmwareLoop::release(std::uint32_t qp) const {
    assert(qps_[qp].flow != no_flow && "the QP has begun a flow");
    const PacedQp& paced = qps_[qp];
    if (!nic_.pacing) return paced.backlog_since;
    const cores::RateUnits rate = flows_[paced.flow].rate;
    return rate == 0 ? never
                     : std::max(paced.backlog_since, paced.burst_start + time_at_rate(paced.burst, rate));
}

Bytes FirmwareLoop::window(std::uint32_t qp) const {
    const Bytes whole = nic_.window.value_or(testbed_.in_flight);
    if (!nic_.window_follows_rate) return whole;
    return std::max(1_B, whole * flows_[qps_[qp].flow].rate / line_rate_units);
}

bool FirmwareLoop::take_probe(std::uint32_t qp) {
    if (!std::exchange(flows_[qps_[qp].flow].wants_probe, false)) return false;
    qps_[qp].unposted.flags |= cores::tx_flag::probe_sent;
    return true;
}

void FirmwareLoop::on_burst(std::uint32_t qp, Time now, Bytes payload) {
    PacedQp& paced = qps_[qp];
    const Time due = release(qp);
    if (paced.unposted.count == 0 && nic_.pacing) lateness_.add(now - due);
    const std::int64_t packets = std::max<std::int64_t>(1, divide_up(payload.count(), mtu_.count()));
    paced.burst_start =
        std::max(due, now - time_at_rate(testbed_.catch_up, std::max(1U, flows_[paced.flow].rate)));
    paced.burst = payload + nic_.header * packets;
    paced.psn += static_cast<std::uint32_t>(packets);
    paced.unposted.count += static_cast<std::uint32_t>(packets);
    paced.unposted.bytes += static_cast<std::uint32_t>(paced.burst.count());
    paced.recent_bytes += static_cast<double>(paced.burst.count());
    cluster_.instance().nic_state().traffic[0].sent += paced.burst;
}

void FirmwareLoop::on_post(std::uint32_t qp, Time now, bool is_signaled) {
    cores::Event event = std::exchange(qps_[qp].unposted, {.count = 0});
    event.flags |= cores::tx_flag::requestor | (is_signaled ? cores::tx_flag::ack_expected : 0);
    raise(qp, now, event);
}

void FirmwareLoop::on_acknowledged(std::uint32_t qp, Time now) {
    raise(qp, now, {.type = EventType::ack});
}

/// The peer's NIC answers with a plain ACK, so there are no responder's timestamps.
void FirmwareLoop::on_probe_reply(std::uint32_t qp, Time now, Time sent) {
    probe_rtt_.add(now - sent);
    raise(qp, now, {.type = EventType::rtt, .first_timestamp = clock_.read(sent)});
}

void FirmwareLoop::on_counters(Time now, double cnps, double nacks) {
    double all_bytes = 0;
    for (const PacedQp& paced : qps_) all_bytes += paced.recent_bytes;
    const std::array<cores::Event, 2> kinds{
        {{.type = EventType::cnp}, {.type = EventType::nack, .subtype = cores::nack_out_of_sequence}}};
    for (std::uint32_t qp = 0; qp < qps_.size(); ++qp) {
        PacedQp& paced = qps_[qp];
        if (paced.recent_bytes == 0) continue;
        for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
            paced.owed[kind] += (kind == 0 ? cnps : nacks) * (paced.recent_bytes / all_bytes);
            cores::Event event = kinds[kind];
            event.count = static_cast<std::uint32_t>(paced.owed[kind]);
            paced.owed[kind] -= event.count;
            if (event.count != 0) raise(qp, now, event);
        }
        // Counters lag, so bytes sent before the last reading still earn a part of the next.
        paced.recent_bytes /= 2;
    }
}

void FirmwareLoop::raise(std::uint32_t qp, Time now, cores::Event event) {
    assert(qps_[qp].flow != no_flow && "the QP has begun a flow");
    if (!cluster_.takes(event.type)) return;
    advance(now);
    const PacedQp& paced = qps_[qp];
    PacedFlow& flow = flows_[paced.flow];
    event.flow_tag = flow.tag;
    event.qp_number = paced.number;
    event.first_psn = event.psn = (paced.psn - 1) & 0xffffff;
    event.timestamp = clock_.read(now);
    if (event.type != EventType::rtt) event.first_timestamp = event.timestamp;
    flow.oldest_event = std::min(flow.oldest_event, now);
    flow.newest_event = now;
    if (const auto result = cluster_.raise(now, paced.flow, event)) apply_result(paced.flow, now, *result);
}

void FirmwareLoop::apply_result(cores::FlowId id, Time now, cores::CcResult result) {
    PacedFlow& flow = flows_[id];
    if (flow.oldest_event != never) control_delay_.add(now - flow.oldest_event);
    flow.oldest_event = flow.newest_event > flow.oldest_event ? flow.newest_event : never;
    flow.wants_probe |= result.wants_probe;
    rate_changes_ += std::uint64_t{std::exchange(flow.rate, result.rate) != result.rate};
}

void FirmwareLoop::advance(Time now) {
    while (cluster_.next_completion() <= now) {
        const auto [flow, result] = cluster_.complete();
        apply_result(flow, now, result);
    }
    for (; next_call_ < nic_.calls.size() && nic_.calls[next_call_].at <= now; ++next_call_) {
        const fabric::TimedCall& timed = nic_.calls[next_call_];
        if (std::ranges::binary_search(timed.hosts, rank_)) cluster_.take(now, timed.call);
    }
}

Time FirmwareLoop::next_due() const {
    return std::min(cluster_.next_completion(),
                    next_call_ < nic_.calls.size() ? nic_.calls[next_call_].at : never);
}

double FirmwareLoop::rate_gbps(std::uint32_t qp) const {
    return qps_[qp].flow == no_flow ? NAN : line_rate_.gbps() * flows_[qps_[qp].flow].rate / line_rate_units;
}

LoopTiming FirmwareLoop::timing() const {
    return {spread_of(control_delay_), spread_of(lateness_), spread_of(probe_rtt_)};
}

}  // namespace pcclab
