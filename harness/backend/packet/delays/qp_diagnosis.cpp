#include "backend/packet/delays/qp_diagnosis.hpp"

#include <algorithm>
#include <numeric>

namespace pcclab {

using fabric::PortId;

QpDiagnosis::QpDiagnosis(const Deployment& deployment, PortSampler& ports)
    : deployment_(deployment), ports_(ports) {
    const Scenario& scenario = deployment.scenario();
    const auto note_lossy = [&](PortId port, Time from) {
        lossy_from_.resize(scenario.wiring->ports(), never);
        lossy_from_[port] = std::min(lossy_from_[port], from);
    };
    for (PortId port = 0; port < scenario.wiring->ports(); ++port) {
        if (scenario.wiring->link(port).loss > 0) note_lossy(port, {});
    }
    for (const fabric::Fault& fault : scenario.faults) {
        if (!fault.impairment.is_down && fault.impairment.loss == 0) continue;
        for (const PortId port : fault.ports) note_lossy(scenario.wiring->peer(port), fault.at);
    }
    if (scenario.jobs.size() > 1) packets_by_job_.resize(scenario.wiring->ports());
}

void QpDiagnosis::begin(Time start, Time end) {
    start_ = start;
    now_ = end;
    for (auto& jobs : packets_by_job_) jobs.clear();
}

void QpDiagnosis::update_path(const QpSample& sample, QpHistory& history) const {
    if (now_ <= history.path_until) return;
    const Scenario& scenario = deployment_.scenario();
    history.path = deployment_.planner().path(*sample.qp->spec, deployment_.fabric().routes());
    if (history.path.ports.empty()) history.path = deployment_.planner().path(*sample.qp->spec);
    history.round_trip = history.path.round_trip(scenario.fabric.nic.largest_frame());
    history.path_until =
        fabric::next_fault_change(scenario.faults, scenario.fabric.switches.reroute_delay, now_);
}

/// A QP that sent nothing in the sample may still have packets in the queues, so it counts for a little.
void QpDiagnosis::add_traffic(const QpSample& sample, QpHistory& history) {
    constexpr double least_packets = 0.01;
    update_path(sample, history);
    const std::uint32_t job = sample.qp->connection.job;
    for (const PortId port : history.path.ports) {
        auto& jobs = packets_by_job_[port];
        auto entry = std::ranges::find(jobs, job, [](const auto& one) { return one.first; });
        if (entry == jobs.end()) entry = jobs.emplace(entry, job, 0);
        entry->second += least_packets + sample.fresh + sample.repeats;
    }
}

double QpDiagnosis::own_share(const QpSample& sample) const {
    const Scenario& scenario = deployment_.scenario();
    const Time sending = scenario.wiring->link(sample.qp->spec->ends.source)
                             .rate.time_for(scenario.fabric.nic.largest_frame() * std::int64_t{sample.fresh});
    return std::min(1.0, to_seconds(sending) / to_seconds(now_ - start_));
}

/// A queue on the path is the QP's own bottleneck, and counts there.
std::optional<Delay> QpDiagnosis::pause_from_elsewhere(PortId port, const QpHistory& history,
                                                       std::uint32_t job) {
    if (ports_.paused(port) == 0) return std::nullopt;
    Delay source = ports_.source_of_pause(port);
    if (source.kind == DelayKind::pause_storm) return source;
    if (std::ranges::count(history.path.ports, source.port) != 0) return std::nullopt;
    source.who = job;
    if (!packets_by_job_.empty() && !packets_by_job_[source.port].empty())
        source.who = std::ranges::max(packets_by_job_[source.port], {}, [](const auto& one) {
                         return one.second;
                     }).first;
    return source;
}

/// The routes may have left the link since, so the QP's first path is tried too. If no link of either loses
/// packets, a queue overflowed.
Delay QpDiagnosis::place_of_loss(const QpSample& sample, const QpHistory& history) const {
    const auto is_lossy = [&](PortId port) { return lossy_from_[port] < now_; };
    if (!lossy_from_.empty()) {
        for (const fabric::Path& path : {history.path, deployment_.planner().path(*sample.qp->spec)}) {
            if (const auto port = std::ranges::find_if(path.ports, is_lossy); port != path.ports.end())
                return {DelayKind::loss, *port};
        }
    }
    const PortId port = std::ranges::max(history.path.ports, {}, [&](PortId one) {
        return std::pair{ports_.last_congested(one), ports_.queued(one)};
    });
    if (ports_.last_congested(port) >= Time{}) return {DelayKind::loss, port};
    // Its ACKs, or packets that were sprayed, were lost off that path.
    const auto elsewhere = std::ranges::find_if(lossy_from_, [&](Time from) { return from < now_; });
    return {DelayKind::loss,
            elsewhere == lossy_from_.end() ? no_port : static_cast<PortId>(elsewhere - lossy_from_.begin())};
}

bool QpDiagnosis::awaits_timeout(const QpSample& sample, const QpHistory& history) const {
    constexpr int round_trips = 4;
    if (sample.progress.can_send || sample.progress.waits_since == never) return false;
    Time expected = history.round_trip;
    bool may_drop = !lossy_from_.empty();
    for (const PortId port : history.path.ports) {
        if (ports_.paused(port) > 0) return false;
        expected += deployment_.fabric().port(port).time_for(ports_.queued(port));
        may_drop |= deployment_.fabric().device_at(port).counts().dropped != 0;
    }
    return may_drop && now_ - sample.progress.waits_since > round_trips * expected;
}

bool QpDiagnosis::has_slow_cores(const QpSample& sample, const QpHistory& history) const {
    const cores::Cluster& cluster = deployment_.fabric().nic_at(sample.qp->spec->ends.source).cluster();
    const auto& handled = cluster.stats().handled;
    const double handlers = std::accumulate(handled.begin(), handled.end(), 0.0);
    return to_seconds(cluster.busy_time(now_)) > handlers * to_seconds(history.round_trip) ||
           2 * cluster.saturated_time(now_) > now_ - sample.qp->first_post;
}

void QpDiagnosis::note_trouble(const QpSample& sample, QpHistory& history) {
    constexpr double notable_pause = 0.25;
    if (history.first_seen == never) history.first_seen = start_;
    history.highest_rate = std::max(history.highest_rate, sample.progress.rate);
    const Time before = std::exchange(history.last_seen, now_);
    if (std::exchange(history.repeats, sample.progress.repeats) != sample.progress.repeats)
        history.trouble = place_of_loss(sample, history);
    for (const PortId port : history.path.ports) {
        if (ports_.last_congested(port) > before) history.trouble = {DelayKind::contention, port};
    }
    for (const PortId port : history.path.ports) {
        if (ports_.paused(port) < notable_pause) continue;
        if (const auto source = pause_from_elsewhere(port, history, sample.qp->connection.job))
            history.trouble = source;
    }
}

/// Firmware that cut its rate for a loss or a pause would not have done so without it.
Delay QpDiagnosis::limit_of(const QpSample& sample, const QpHistory& history) const {
    const Connection& connection = sample.qp->connection;
    const bool is_paced =
        deployment_.scenario().fabric.nic.pacing && sample.progress.rate < cores::line_rate_units;
    const bool has_fallen = sample.progress.rate < history.highest_rate;
    const bool follows_rate =
        deployment_.scenario().fabric.nic.window_follows_rate && sample.qp->spec->window != Bytes{};
    if (!is_paced || !(sample.progress.can_send || follows_rate))
        return sample.progress.is_recovering ? place_of_loss(sample, history) : Delay{DelayKind::latency};
    const std::optional<Delay>& trouble = history.trouble;
    if (trouble && trouble->kind != DelayKind::contention && has_fallen) return *trouble;
    if (has_slow_cores(sample, history))
        return {.kind = DelayKind::slow_cores, .flow = {connection.via, connection.to}};
    return {.kind = DelayKind::rate_limit,
            .port = trouble && trouble->kind == DelayKind::contention ? trouble->port : no_port,
            .flow = {connection.from, connection.to}};
}

void QpDiagnosis::add_other_traffic(Delays& shares, PortId port, double share, const QpSample& sample) const {
    const std::uint32_t own = sample.qp->connection.job;
    if (packets_by_job_.empty()) {
        shares[{DelayKind::contention, port, own}] += share;
        return;
    }
    // On a link that is slower than the NIC, the QP's own packets are a part of this share.
    const Time frame =
        deployment_.fabric().port(port).time_for(deployment_.scenario().fabric.nic.largest_frame());
    const double counted =
        std::min<double>(sample.fresh, own_share(sample) * to_seconds(now_ - start_) / to_seconds(frame));
    double total = -counted;
    for (const auto& entry : packets_by_job_[port]) total += entry.second;
    for (const auto& [job, packets] : packets_by_job_[port])
        shares[{DelayKind::contention, port, job}] += share * (packets - (job == own ? counted : 0)) / total;
}

Delays QpDiagnosis::diagnose(const QpSample& sample, QpHistory& history) {
    update_path(sample, history);
    note_trouble(sample, history);
    const std::uint32_t packets = sample.fresh + sample.repeats;
    const double lost = packets != 0
                            ? static_cast<double>(sample.repeats) / packets
                            : double(sample.progress.is_recovering || awaits_timeout(sample, history));
    Delays shares;
    if (lost > 0) shares[place_of_loss(sample, history)] = lost;
    if (lost == 1) return shares;

    // Of links that are equally full, the one with the queue holds the others' traffic back.
    constexpr double edge_of_a_queue = 0.05;
    const std::uint32_t job = sample.qp->connection.job;
    const auto was_congested = [&](PortId port) { return ports_.last_congested(port) >= history.first_seen; };
    const auto held = [&](PortId port) {
        return ports_.busy(port) + (pause_from_elsewhere(port, history, job) ? ports_.paused(port) : 0);
    };
    const PortId tightest = std::ranges::max(history.path.ports, {}, [&](PortId port) {
        return held(port) +
               edge_of_a_queue * (int{was_congested(port)} + int{ports_.last_congested(port) == now_});
    });

    constexpr double full = 0.9;
    const double rest = 1 - lost;
    const double own = std::min(own_share(sample), ports_.busy(history.path.ports[0]));
    double left = rest - (shares[{DelayKind::transfer}] = std::min(rest, own));
    const auto take = [&](double share) {
        const double taken = std::clamp(rest * share, 0.0, left);
        left -= taken;
        return taken;
    };
    if (const auto source = pause_from_elsewhere(tightest, history, job))
        shares[*source] += take(ports_.paused(tightest));
    const bool is_full = held(tightest) >= full;
    if (is_full || was_congested(tightest))
        add_other_traffic(shares, tightest, take(ports_.busy(tightest) - own / rest), sample);
    if (left > 0) shares[limit_of(sample, history)] += left;
    return shares;
}

}  // namespace pcclab
