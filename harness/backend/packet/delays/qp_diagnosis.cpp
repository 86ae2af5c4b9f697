#include "backend/packet/delays/qp_diagnosis.hpp"

#include <algorithm>

namespace pcclab {

using fabric::PortId;

constexpr std::uint32_t no_job = UINT32_MAX;

QpDiagnosis::QpDiagnosis(const Deployment& deployment, PortSampler& ports)
    : deployment_(deployment), ports_(ports) {
    const Scenario& scenario = deployment.scenario();
    const auto note_lossy = [&](PortId port, Time from, Time until) {
        lossy_spans_.resize(scenario.wiring->ports(), {never, {}});
        lossy_spans_[port] = {std::min(lossy_spans_[port].first, from),
                              std::max(lossy_spans_[port].second, until)};
    };
    for (PortId port = 0; port < scenario.wiring->ports(); ++port) {
        if (scenario.wiring->link(port).loss > 0) note_lossy(port, {}, never);
    }
    for (const fabric::Fault& fault : scenario.faults) {
        if (!fault.impairment.is_down && fault.impairment.loss == 0) continue;
        for (const PortId port : fault.ports)
            note_lossy(scenario.wiring->peer(port), fault.at, fault.every == never ? fault.until : never);
    }
    if (scenario.jobs.size() > 1) packets_by_job_.resize(scenario.wiring->ports());
}

void QpDiagnosis::begin(Time start, Time end) {
    start_ = start;
    now_ = end;
    has_dropped_ = deployment_.fabric().packet_counts().dropped != 0;
    core_loads_ = core_loads(deployment_, end);
    for (auto& jobs : packets_by_job_) jobs.clear();
}

void QpDiagnosis::update_path(const QpSample& sample, QpHistory& history) const {
    if (now_ <= history.path_until) return;
    const Scenario& scenario = deployment_.scenario();
    history.path = deployment_.planner().path(*sample.qp.spec, deployment_.fabric().routes());
    if (history.path.ports.empty()) history.path = deployment_.planner().path(*sample.qp.spec);
    history.round_trip = history.path.round_trip(scenario.fabric.nic.largest_frame());
    history.path_until =
        fabric::next_fault_change(scenario.faults, scenario.fabric.switches.reroute_delay, now_);
}

/// A QP that sent nothing in the sample may still have packets in the queues, so it counts for a little.
void QpDiagnosis::add_traffic(const QpSample& sample, QpHistory& history) {
    constexpr double least_packets = 0.01;
    update_path(sample, history);
    const std::uint32_t job = sample.qp.connection.job;
    for (const PortId port : history.path.ports) {
        auto& jobs = packets_by_job_[port];
        auto entry = std::ranges::find(jobs, job, [](const auto& one) { return one.first; });
        if (entry == jobs.end()) entry = jobs.emplace(entry, job, 0);
        entry->second += least_packets + sample.fresh + sample.repeats;
    }
}

double QpDiagnosis::own_share(const QpSample& sample) const {
    const Scenario& scenario = deployment_.scenario();
    const Time sending =
        scenario.wiring->link(sample.qp.spec->ends.source)
            .rate.time_for(scenario.fabric.nic.largest_frame() * std::int64_t{sample.fresh}) /
        sample.qp.spec->planes;
    return std::min(1.0, to_seconds(sending) / to_seconds(now_ - start_));
}

/// Returns `no_job` if no other has that share of the port's traffic.
std::uint32_t QpDiagnosis::main_job_at(PortId port, std::uint32_t except, double least_share) const {
    if (packets_by_job_.empty()) return no_job;
    std::pair<std::uint32_t, double> main{no_job, 0};
    double total = 0;
    for (const auto& entry : packets_by_job_[port]) {
        total += entry.second;
        if (entry.first != except && entry.second > main.second) main = entry;
    }
    return main.second >= least_share * total ? main.first : no_job;
}

/// A queue on the path is the QP's own bottleneck, and counts there.
std::optional<Delay> QpDiagnosis::pause_from_elsewhere(PortId port, const QpHistory& history,
                                                       std::uint32_t job) {
    if (ports_.paused(port) == 0) return std::nullopt;
    Delay source = ports_.source_of_pause(port);
    if (source.kind == DelayKind::pause_storm) return source;
    if (std::ranges::count(history.path.ports, source.port) != 0) return std::nullopt;
    source.who = main_job_at(source.port, no_job);
    if (source.who == no_job) source.who = job;
    return source;
}

/// A long pause brings timeouts with no loss. Otherwise the routes may have left the lossy link since, so the
/// QP's first path is tried too. If no link of either loses packets, a queue overflowed.
Delay QpDiagnosis::place_of_loss(const QpSample& sample, const QpHistory& history) const {
    const std::optional<Delay>& trouble = history.trouble;
    const auto is_paused = [&](PortId port) { return ports_.paused(port) > 0; };
    if (trouble && (trouble->kind == DelayKind::pause || trouble->kind == DelayKind::pause_storm) &&
        (!has_dropped_ || std::ranges::any_of(history.path.ports, is_paused)))
        return *trouble;
    const auto was_lossy = [&](const std::pair<Time, Time>& span) {
        return span.first < now_ && span.second > sample.qp.first_post;
    };
    if (!lossy_spans_.empty()) {
        for (const fabric::Path& path : {history.path, deployment_.planner().path(*sample.qp.spec)}) {
            const auto port =
                std::ranges::find_if(path.ports, was_lossy, [&](PortId one) { return lossy_spans_[one]; });
            if (port != path.ports.end()) return {DelayKind::loss, *port};
        }
    }
    const PortId port = std::ranges::max(history.path.ports, {}, [&](PortId one) {
        return std::pair{ports_.last_congested(one), ports_.queued(one)};
    });
    if (ports_.last_congested(port) >= Time{}) return {DelayKind::loss, port};
    // Its ACKs, or packets that were sprayed, were lost off that path.
    const auto elsewhere = std::ranges::find_if(lossy_spans_, was_lossy);
    return {DelayKind::loss, elsewhere == lossy_spans_.end()
                                 ? no_port
                                 : static_cast<PortId>(elsewhere - lossy_spans_.begin())};
}

bool QpDiagnosis::awaits_timeout(const QpSample& sample, const QpHistory& history) const {
    constexpr int round_trips = 4;
    if (sample.progress.can_send || sample.progress.waits_since == never) return false;
    Time expected = history.round_trip;
    for (const PortId port : history.path.ports) {
        if (ports_.paused(port) > 0) return false;
        expected += ports_.time_for(port, ports_.queued(port));
    }
    return has_dropped_ && now_ - sample.progress.waits_since > round_trips * expected;
}

bool QpDiagnosis::has_slow_cores(const QpSample& sample, const QpHistory& history) const {
    const CoreLoad& load = *std::prev(
        std::ranges::upper_bound(core_loads_, sample.qp.spec->ends.source, {}, &CoreLoad::first_port));
    return to_seconds(load.busy) > static_cast<double>(load.handlers) * to_seconds(history.round_trip) ||
           2 * load.saturated > now_ - sample.qp.first_post;
}

void QpDiagnosis::note_trouble(const QpSample& sample, QpHistory& history) {
    constexpr double notable_pause = 0.25;
    constexpr double large_share = 0.3;
    history.has_rate_moved |= std::exchange(history.rate, sample.progress.rate) != sample.progress.rate &&
                              history.first_seen != never;
    history.first_seen = std::min(history.first_seen, start_);
    ++history.samples;
    const std::uint32_t job = sample.qp.connection.job;
    const Time before = std::exchange(history.last_seen, now_);
    if (std::exchange(history.repeats, sample.progress.repeats) != sample.progress.repeats)
        history.trouble = place_of_loss(sample, history);
    for (const PortId port : history.path.ports) {
        if (ports_.last_congested(port) > before)
            history.trouble = {DelayKind::contention, port, main_job_at(port, job, large_share)};
    }
    for (const PortId port : history.path.ports) {
        if (ports_.paused(port) < notable_pause) continue;
        if (const auto source = pause_from_elsewhere(port, history, job)) history.trouble = source;
    }
    if (!sample.progress.is_recovering || ports_.paused_ports().empty()) return;
    if (const auto of_acks = delay_of_acks(sample, history);
        of_acks && of_acks->kind != DelayKind::contention)
        history.trouble = of_acks;
}

/// ACKs are always hashed, and may be paused or queued on their way back.
std::optional<Delay> QpDiagnosis::delay_of_acks(const QpSample& sample, const QpHistory& history) {
    const fabric::QpSpec& spec = *sample.qp.spec;
    if (sample.progress.waits_since == never || now_ - sample.progress.waits_since < 2 * history.round_trip)
        return std::nullopt;
    const fabric::EndpointPair back{spec.ends.destination, spec.ends.source};
    const std::uint64_t seed = deployment_.scenario().fabric.seed;
    const std::vector<PortId> ports =
        deployment_.fabric().routes().trace(back, [&](fabric::NodeId node, std::uint32_t count) {
            return fabric::ecmp_choice(fabric::ecmp_salt(seed, node), back, spec.label.bits(), count);
        });
    const std::uint32_t job = sample.qp.connection.job;
    for (const PortId port : ports) {
        if (const auto source = pause_from_elsewhere(port, history, job)) return source;
    }
    for (const PortId port : ports) {
        if (ports_.time_for(port, ports_.queued(port)) < history.round_trip) continue;
        const std::uint32_t main = main_job_at(port, no_job);
        return Delay{DelayKind::contention, port, main == no_job ? job : main};
    }
    return std::nullopt;
}

/// Firmware that cut its rate for a loss, a pause or another job would not have done so without it. That job
/// must have had a large share of the congestion, or still share a link that is mostly busy.
Delay QpDiagnosis::limit_of(const QpSample& sample, const QpHistory& history) {
    const Connection& connection = sample.qp.connection;
    const fabric::NicSettings& nic = deployment_.scenario().fabric.nic;
    const bool is_slowed = sample.progress.rate < cores::line_rate_units;
    const bool is_paced = is_slowed && nic.pacing && sample.progress.can_send;
    if (!is_paced) {
        if (sample.progress.is_recovering) return place_of_loss(sample, history);
        if (const auto delay = delay_of_acks(sample, history)) return *delay;
        if (!is_slowed || !nic.window_follows_rate || sample.qp.spec->window == Bytes{})
            return {DelayKind::latency};
    }
    const Delay trouble = history.trouble.value_or(Delay{DelayKind::contention});
    const bool follows_congestion = trouble.kind == DelayKind::contention;
    if (!follows_congestion && history.has_rate_moved) return trouble;
    if (has_slow_cores(sample, history))
        return {.kind = DelayKind::slow_cores, .flow = {connection.via, connection.to}};
    const PortId congested = follows_congestion && history.has_rate_moved ? trouble.port : no_port;
    if (congested != no_port) {
        const std::uint32_t present =
            2 * ports_.busy(congested) >= 1 ? main_job_at(congested, connection.job) : no_job;
        if (const std::uint32_t other = present != no_job ? present : trouble.who; other != no_job)
            return {DelayKind::after_contention, congested, other};
    }
    return {.kind = DelayKind::rate_limit, .port = congested, .flow = {connection.from, connection.to}};
}

/// Such a QP would gain nothing if the others left.
bool QpDiagnosis::has_fixed_rate(const QpSample& sample, const QpHistory& history) const {
    constexpr std::uint32_t least_samples = 3;
    return !history.has_rate_moved && history.samples >= least_samples && sample.progress.can_send &&
           sample.progress.rate < cores::line_rate_units && deployment_.scenario().fabric.nic.pacing &&
           std::ranges::none_of(history.path.ports, [&](PortId port) { return ports_.paused(port) > 0; });
}

/// Returns the share of a port's busy time that it would not need at its own rate.
double QpDiagnosis::slowing_of(PortId port) const {
    const Period own{deployment_.scenario().wiring->link(port).rate};
    return 1 - to_seconds(own * static_cast<std::uint64_t>((1_MB).count())) /
                   to_seconds(ports_.time_for(port, 1_MB));
}

void QpDiagnosis::add_other_traffic(Delays& shares, PortId port, double share, const QpSample& sample) const {
    const std::uint32_t own = sample.qp.connection.job;
    if (packets_by_job_.empty()) {
        shares[{DelayKind::contention, port, own}] += share;
        return;
    }
    // On a link that is slower than the NIC, the QP's own packets are a part of this share.
    const Time frame = ports_.time_for(port, deployment_.scenario().fabric.nic.largest_frame());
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
    const std::uint32_t job = sample.qp.connection.job;
    const auto was_congested = [&](PortId port) { return ports_.last_congested(port) >= history.first_seen; };
    const auto held = [&](PortId port) {
        return ports_.busy(port) + (pause_from_elsewhere(port, history, job) ? ports_.paused(port) : 0);
    };
    const PortId tightest = std::ranges::max(history.path.ports, {}, [&](PortId port) {
        const bool holds_queue = ports_.last_congested(port) == now_ || held(port) > ports_.busy(port);
        return held(port) + edge_of_a_queue * (int{was_congested(port)} + int{holds_queue});
    });

    constexpr double full = 0.9;
    const double rest = 1 - lost;
    // What the QP sends beyond that link's share only goes into a queue.
    const double own = std::min(own_share(sample), ports_.busy(tightest) * (1 - slowing_of(tightest)));
    double left = rest - (shares[{DelayKind::transfer}] = std::min(rest, own));
    const auto take = [&](double share) {
        const double taken = std::clamp(rest * share, 0.0, left);
        left -= taken;
        return taken;
    };
    if (const auto source = pause_from_elsewhere(tightest, history, job))
        shares[*source] += take(ports_.paused(tightest));
    if ((held(tightest) >= full || was_congested(tightest)) && !has_fixed_rate(sample, history)) {
        const double slowed = slowing_of(tightest) * ports_.busy(tightest);
        if (slowed > 0) shares[{DelayKind::slow_link, tightest}] = take(slowed);
        add_other_traffic(shares, tightest, take(ports_.busy(tightest) - slowed - own / rest), sample);
    }
    if (left > 0) shares[limit_of(sample, history)] += left;
    return shares;
}

}  // namespace pcclab
