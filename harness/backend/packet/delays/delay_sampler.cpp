#include "backend/packet/delays/delay_sampler.hpp"

#include "workload/collective/collective_set.hpp"

namespace pcclab {
namespace {

fabric::Requester::QpProgress progress_of(const PacketTransport& transport,
                                          const PacketTransport::SendQp& qp) {
    return transport.server().nics()[qp.handle.nic]->requester().progress(qp.handle.index);
}

}  // namespace

DelaySampler::DelaySampler(Deployment& deployment, bool is_close)
    : deployment_(deployment),
      window_(deployment.fabric().wiring().lookahead()),
      interval_(PortSampler::interval_for(deployment.fabric())),
      ports_(deployment.fabric()),
      diagnosis_(deployment, ports_),
      schedule_(deployment.scenario().origin(), window_, is_close, deployment.scenario().fabric.seed),
      servers_(deployment.scenario().topology().servers()) {
    deployment.first_data().arm();
}

Time DelaySampler::next_visit() const {
    if (start_ != never) return start_ + interval_;
    const Time posted = deployment_.first_data().time();
    return std::min(next_start_, posted == never ? never : round_up(posted + Time{1}, window_));
}

void DelaySampler::visit(Time now) {
    if (start_ != never) end_sample(now);
    if (next_visit() == now) begin_sample(now);
}

void DelaySampler::list_state(State& state) {
    state(ports_, schedule_, start_, next_start_, hops_at_start_, samples_, qps_read_, tracked_,
          tracked_by_flow_, slowest_of_jobs_, pause_sources_);
    if (state.value(!groups_.empty()) && groups_.empty()) list_groups();
    for (Group& group : groups_) state(group.account);
}

void DelaySampler::list_server(State& state, std::uint32_t server) {
    state(servers_[server]);
}

DelaySampler::QpState& DelaySampler::state_of(QpPlace place) {
    std::vector<QpState>& states = servers_[place.server].states;
    if (place.index >= states.size())
        states.resize(deployment_.node(place.server).transport.send_qps().size());
    return states[place.index];
}

double DelaySampler::lost_s(QpPlace place) const {
    const std::vector<QpState>& states = servers_[place.server].states;
    return place.index < states.size() ? states[place.index].lost_s : 0;
}

template <class Visit>
void DelaySampler::visit_busy_qps(Visit visit) const {
    for (std::uint32_t server = deployment_.fabric().first_server(); deployment_.has_node(server); ++server) {
        const PacketTransport& transport = deployment_.node(server).transport;
        for (std::uint32_t index = 0; index < transport.send_qps().size(); ++index) {
            const PacketTransport::SendQp& qp = transport.send_qps()[index];
            if (qp.messages_completed == qp.messages_posted || !qp.spec) continue;
            if (const auto progress = progress_of(transport, qp); progress.is_busy)
                visit(QpPlace{server, index}, progress);
        }
    }
}

void DelaySampler::begin_sample(Time now) {
    start_ = now;
    deployment_.first_data().disarm();
    hops_at_start_ = deployment_.fabric().packet_counts().hops;
    ports_.begin(now);
    std::size_t own_qps = 0;
    for (const Deployment::Node& node : deployment_.nodes()) own_qps += node.transport.send_qps().size();
    qps_read_ = deployment_.processes().sum(own_qps);
    visit_busy_qps([&](QpPlace place, const fabric::Requester::QpProgress& progress) {
        servers_[place.server].busy.emplace_back(place.index, progress);
    });
}

/// Only a QP that had data as the sample began is in it.
std::vector<DelaySampler::BusyQp> DelaySampler::read_busy_qps() {
    std::vector<BusyQp> own;
    for (std::uint32_t server = deployment_.fabric().first_server(); deployment_.has_node(server); ++server) {
        const PacketTransport& transport = deployment_.node(server).transport;
        for (const auto& [index, before] : servers_[server].busy) {
            const PacketTransport::SendQp& qp = transport.send_qps()[index];
            fabric::Requester::QpProgress after = progress_of(transport, qp);
            after.is_suspended |= before.is_suspended;
            own.push_back({{server, index},
                           {qp, after, after.fresh - before.fresh, after.repeats - before.repeats},
                           state_of({server, index})});
        }
        servers_[server].busy.clear();
    }
    return deployment_.processes().join(std::move(own));
}

void DelaySampler::end_sample(Time now) {
    ports_.end(now);
    diagnosis_.begin(start_, now);
    std::vector<BusyQp> all_busy = read_busy_qps();
    // To diagnose a QP costs about as much as to read this many.
    constexpr std::size_t cost_of_a_diagnosis = 24;
    const std::size_t diagnoses = std::min(all_busy.size(), tracked_.size() + groups_.size());
    const std::uint64_t hops = deployment_.fabric().packet_counts().hops;
    const std::size_t cost = 2 * deployment_.fabric().wiring().ports() + qps_read_ + 2 * all_busy.size() +
                             cost_of_a_diagnosis * diagnoses;
    const bool goes_on =
        std::ranges::any_of(all_busy, [](const BusyQp& busy) { return busy.sample.progress.is_busy; });
    next_start_ = schedule_.next_after(
        {start_, now, static_cast<double>(cost), hops, hops - hops_at_start_, goes_on || is_any_qp_busy()});
    if (schedule_.awaits_traffic()) deployment_.first_data().arm();
    diagnose(all_busy, to_seconds((goes_on ? next_start_ : now) - start_));
    for (const BusyQp& busy : all_busy) {
        if (deployment_.has_node(busy.place.server)) state_of(busy.place) = busy.state;
    }
    start_ = never;
}

bool DelaySampler::is_any_qp_busy() const {
    std::size_t busy = 0;
    visit_busy_qps([&](QpPlace, const fabric::Requester::QpProgress&) { ++busy; });
    return deployment_.processes().sum(busy) != 0;
}

DelaySampler::Tracked& DelaySampler::track(BusyQp& busy) {
    std::uint32_t& index = busy.state.tracked;
    if (index == none) {
        const Connection& connection = busy.sample.qp.connection;
        index = static_cast<std::uint32_t>(tracked_.size());
        tracked_by_flow_[{connection.job, connection.id, busy.sample.qp.qp, connection.from, connection.to}] =
            index;
        tracked_.emplace_back();
    }
    return tracked_[index];
}

/// Returns `none` for the QP of a job that has no communicator for it.
std::uint32_t DelaySampler::group_of(BusyQp& busy) {
    if (groups_.empty()) list_groups();
    std::uint32_t& group = busy.state.group;
    if (group != none) return group;
    const Connection& connection = busy.sample.qp.connection;
    const auto [first, last] = groups_by_host_.equal_range(
        {connection.job, connection.id / connections_per_communicator, connection.from});
    for (auto entry = first; entry != last; ++entry) {
        if (groups_[entry->second].communicator->contains(connection.to)) group = entry->second;
    }
    return group;
}

void DelaySampler::list_groups() {
    for (const auto& job : deployment_.scenario().jobs) {
        if (job->collective_set() == nullptr) continue;
        const std::uint32_t index = job->header().index;
        for (const Communicator& group : job->collective_set()->communicators()) {
            if (group.servers().size() == 1) continue;
            for (const HostId host : group.hosts())
                groups_by_host_.emplace(std::array{index, group.id(), host}, groups_.size());
            groups_.push_back({index, &group});
        }
    }
}

/// Before any has lost time, the QP with most messages waiting and fewest packets sent is the likeliest.
bool DelaySampler::is_further_behind(const BusyQp& one, const BusyQp& other) {
    const auto lag = [](const BusyQp& busy) {
        const PacketTransport::SendQp& qp = busy.sample.qp;
        return std::tuple{busy.sample.progress.is_busy, busy.state.lost_s,
                          qp.messages_posted - qp.messages_completed,
                          -std::int64_t{busy.sample.progress.fresh}};
    };
    return lag(one) > lag(other);
}

void DelaySampler::Account::add(const Delays& shares, double seconds, bool keeps_recent) {
    constexpr double kept = 0.8;
    if (shares.empty()) {
        if (!recent.empty()) add_delays(total, recent, seconds / total_of(recent));
        return;
    }
    add_delays(total, shares, seconds);
    if (!keeps_recent) return;
    for (auto& entry : recent) entry.second *= kept;
    add_delays(recent, shares);
}

void DelaySampler::diagnose(std::span<BusyQp> all_busy, double weight_s) {
    for (const fabric::PortId port : ports_.paused_ports())
        pause_sources_[ports_.source_of_pause(port)] += weight_s * ports_.paused(port);
    if (all_busy.empty()) return;
    ++samples_;

    std::map<std::uint32_t, const BusyQp*> slowest_of_groups;
    std::map<std::uint32_t, const BusyQp*> slowest_of_jobs;
    const auto offer = [&](const BusyQp*& slowest, const BusyQp& busy) {
        if (slowest == nullptr || is_further_behind(busy, *slowest)) slowest = &busy;
    };
    for (BusyQp& busy : all_busy) {
        const Connection& connection = busy.sample.qp.connection;
        // A QP that only waits for its ACKs may have delivered all, so one that still has data counts for
        // more.
        const double urgency = busy.sample.progress.is_suspended ? 0
                               : busy.sample.progress.can_send   ? 1
                                                                 : 0.5;
        busy.state.lost_s += static_cast<float>(urgency * weight_s * (1 - diagnosis_.own_share(busy.sample)));
        if (deployment_.scenario().jobs.size() > 1) diagnosis_.add_traffic(busy.sample, track(busy).history);
        if (!connection.one_sided) offer(slowest_of_groups[group_of(busy)], busy);
        offer(slowest_of_jobs[connection.job], busy);
    }
    for (const auto& [job, busy] : slowest_of_jobs) slowest_of_jobs_[job] = busy->place;

    for (BusyQp& busy : all_busy) {
        const QpState& state = busy.state;
        const bool is_flow = busy.sample.qp.connection.one_sided;
        const bool paces_group = state.group != none && slowest_of_groups[state.group] == &busy;
        if (!is_flow && !state.is_watched && !paces_group) continue;
        Tracked& tracked = track(busy);
        const Delays shares =
            busy.sample.progress.is_suspended ? Delays{} : diagnosis_.diagnose(busy.sample, tracked.history);
        if (is_flow || state.is_watched) tracked.account.add(shares, weight_s, deployment_.skips());
        if (paces_group) groups_[state.group].account.add(shares, weight_s, deployment_.skips());
    }
}

Delays DelaySampler::of_flow(const FlowRecord& flow) const {
    const auto found = tracked_by_flow_.find({flow.job, flow.id, flow.qp, flow.from, flow.to});
    return found == tracked_by_flow_.end() ? Delays{} : tracked_[found->second].account.total;
}

Delays DelaySampler::of_communicator(std::uint32_t job, const Communicator& group) const {
    const auto [first, last] = groups_by_host_.equal_range({job, group.id(), group.hosts()[0]});
    for (auto entry = first; entry != last; ++entry) {
        if (groups_[entry->second].communicator == &group) return groups_[entry->second].account.total;
    }
    return {};
}

Delays DelaySampler::of_job(std::uint32_t job) const {
    Delays sum;
    for (const Group& group : groups_) {
        if (group.job == job) add_delays(sum, group.account.total);
    }
    if (!sum.empty()) return sum;
    const auto last = tracked_by_flow_.lower_bound({job + 1});
    for (auto entry = tracked_by_flow_.lower_bound({job}); entry != last; ++entry)
        add_delays(sum, tracked_[entry->second].account.total);
    return sum;
}

void DelaySampler::finish(RunRecord& record) const {
    record.delays.jobs = delays_of_jobs(deployment_.scenario(), record, *this);
    record.delays.pause_sources = pause_sources_;
    record.delays.samples = samples_;
}

}  // namespace pcclab
