#include "backend/flow/fluid_network.hpp"

#include <algorithm>
#include <cassert>

#include "support/random.hpp"
#include "units/count_of.hpp"

namespace pcclab {

FluidNetwork::FluidNetwork(const Scenario& scenario)
    : scenario_(scenario),
      routes_(scenario),
      solver_(routes_.capacities()),
      retries_(scenario.fabric.nic),
      next_change_(
          fabric::next_fault_change(scenario.faults, scenario.fabric.switches.reroute_delay, Time{})),
      jobs_(scenario.jobs.size()) {}

FluidNetwork::FlowId FluidNetwork::add_flow(CollectivePhase phase, std::uint32_t job) {
    flows_.push_back({std::move(phase), job});
    return static_cast<FlowId>(flows_.size() - 1);
}

const LinkLoads& FluidNetwork::loads_of(FlowId id) {
    FluidFlow& flow = flows_[id];
    if (std::exchange(flow.routes_version, routes_version_) != routes_version_)
        flow.loads = routes_.link_loads(flow.phase);
    return flow.loads;
}

void FluidNetwork::start(FlowId id, Callback done) {
    FluidFlow& flow = flows_[id];
    assert(!flow.solver_id && "a flow is sent once at a time");
    flow.first_start = std::min(flow.first_start, now_);
    activate(id, done, 0);
}

void FluidNetwork::activate(FlowId id, Callback done, double sent, std::optional<Outage> outage) {
    const LinkLoads& loads = loads_of(id);
    if (loads.broken && !outage) outage = wait_for_ack(flows_[id], sent, 0);
    if (!loads.broken && outage && now_ < outage->sends_until) outage.reset();
    const fabric::MaxMin::Id solver_id = solver_.add(loads.links, outage ? 0 : loads.most_rate);
    if (solver_id == active_.size()) active_.emplace_back();
    active_[solver_id] = {id, done, {sent, 0, now_}, 0, outage, now_, solver_.rate_alone(solver_id)};
    if (!outage) note_narrowest(solver_id);
    flows_[id].solver_id = solver_id;
    without_rate_.push_back(solver_id);
    note_change(flows_[id]);
    if (!outage || outage->deadline == never) return;
    active_[solver_id].end_event = sequence_;
    events_.push({outage->deadline, sequence_++, {no_waiter, solver_id}});
}

/// Starts the wait of a QP that sends on a broken path after this many timeouts.
FluidNetwork::Outage FluidNetwork::wait_for_ack(const FluidFlow& flow, double sent,
                                                std::uint32_t timeouts) const {
    const LinkLoads& loads = flow.loads;
    const double bytes = timeouts < fabric::RetrySchedule::timeouts_before_one_packet
                             ? std::min(loads.broken->window_bytes, flow.bytes() - sent)
                             : 0;
    const double seconds = std::min(8 * bytes / count_of(loads.broken->rate), to_seconds(latest_time));
    Time deadline = retries_.deadline(now_, timeouts);
    // As on packets, the first wait is drawn at random. Exact waits could keep in step with a link that
    // flaps.
    if (timeouts == 0 && scenario_.fabric.nic.has_noise && retries_.is_adaptive()) {
        Random random{scenario_.fabric.seed, RandomStream::nics, sequence_};
        deadline += from_seconds(random.uniform() * to_seconds(retries_.first_wait()) / 2);
    }
    return {loads.broken->ends, timeouts, deadline, now_ + from_seconds(seconds)};
}

void FluidNetwork::time_out(fabric::MaxMin::Id solver_id) {
    const ActiveFlow active = deactivate(solver_id);
    const LinkLoads& loads = loads_of(active.flow);
    const std::uint32_t timeouts = active.outage->timeouts + 1;
    std::optional<Outage> outage;
    if (retries_.is_exhausted_by(timeouts)) {
        if (!failed_qp_) failed_qp_ = active.outage->qp;
        outage = {active.outage->qp, timeouts, never};
    } else if (loads.broken) {
        outage = wait_for_ack(flows_[active.flow], active.sent.amount, timeouts);
    }
    activate(active.flow, active.done, active.sent.amount, outage);
}

FluidNetwork::ActiveFlow FluidNetwork::deactivate(fabric::MaxMin::Id solver_id) {
    ActiveFlow& active = active_[solver_id];
    set_rate(active, 0);
    flows_[active.flow].solver_id.reset();
    solver_.remove(solver_id);
    note_change(flows_[active.flow]);
    return std::exchange(active, {});
}

Callback FluidNetwork::finish(fabric::MaxMin::Id solver_id) {
    const std::uint32_t bottleneck = solver_.bottleneck(solver_id);
    const ActiveFlow active = deactivate(solver_id);
    FluidFlow& flow = flows_[active.flow];
    const std::vector<fabric::LinkLoad>& links = flow.loads.links;
    flow.slowest = flow.loads.carried[static_cast<std::size_t>(
        std::ranges::find(links, bottleneck, &fabric::LinkLoad::link) - links.begin())];
    flow.times_sent += flow.length;
    ++flow.sendings;
    flow.last_end = now_ + flow.loads.timing.fill + flow.loads.timing.ack_delay;
    return active.done;
}

void FluidNetwork::stop(FlowId id) {
    FluidFlow& flow = flows_[id];
    flow.times_sent = progress(flow);
    flow.last_end = now_;
    if (flow.solver_id) deactivate(*flow.solver_id);
}

double FluidNetwork::progress(const FluidFlow& flow) const {
    return flow.times_sent +
           (flow.solver_id ? std::min(flow.length, active_[*flow.solver_id].sent.at(now_) / flow.loads.bytes)
                           : 0);
}

void FluidNetwork::set_rate(ActiveFlow& active, double rate) {
    FluidFlow& flow = flows_[active.flow];
    const double seconds = to_seconds(now_ - active.sent.since);
    if (active.outage) {
        flow.times.outage_s += seconds;
    } else {
        const double alone_s = seconds * std::min(1.0, active.sent.rate / active.rate_alone);
        flow.times.alone_s += alone_s * (1 - active.slowing);
        flow.times.on_slowed_link.seconds += alone_s * active.slowing;
        (active.meets_other_job ? flow.times.with_other_jobs : flow.times.with_own_job).seconds +=
            seconds - alone_s;
    }
    const LinkLoads& loads = flow.loads;
    StepIntegral& job = jobs_[flow.job];
    if (loads.network_bytes != 0)
        job.set_rate(now_, job.rate + (rate - active.sent.rate) * loads.network_bytes / loads.bytes);
    active.sent.set_rate(now_, rate);
}

void FluidNetwork::settle_times() {
    for (ActiveFlow& active : active_) {
        if (active.flow != ActiveFlow::unused) set_rate(active, active.sent.rate);
    }
}

void FluidNetwork::note_narrowest(fabric::MaxMin::Id solver_id) {
    ActiveFlow& active = active_[solver_id];
    FluidFlow& flow = flows_[active.flow];
    const std::uint32_t link = solver_.narrowest(solver_id);
    if (active.rate_alone >= flow.loads.most_rate) return flow.times.narrowest.reset();
    flow.times.narrowest = link;
    if (link >= scenario_.wiring->ports()) return;
    active.slowing = 1 - 8 * routes_.capacities()[link] / count_of(scenario_.wiring->link(link).rate);
    if (active.slowing > 0) flow.times.on_slowed_link.link = link;
}

/// A link may have thousands of flows, so a few at even steps stand for them.
void FluidNetwork::note_bottleneck(fabric::MaxMin::Id solver_id) {
    constexpr std::size_t most_read = 8;
    ActiveFlow& active = active_[solver_id];
    FluidFlow& flow = flows_[active.flow];
    std::uint32_t link = solver_.bottleneck(solver_id);
    // Flows that go on together are equally held back by each link, and the first is where they met.
    for (std::size_t hop = flow.phase.transfers.size() == 1 ? flow.loads.links.size() : 0; hop-- > 0;) {
        const std::uint32_t earlier = flow.loads.links[hop].link;
        if (solver_.users(earlier) == solver_.users(link) &&
            routes_.capacities()[earlier] == routes_.capacities()[link])
            link = earlier;
    }
    const std::size_t users = jobs_.size() > 1 ? solver_.users(link) : 0;
    std::uint32_t other_job = flow.job;
    int lead_of_others = 0;
    for (std::size_t index = 0; index < users; index += 1 + users / most_read) {
        const fabric::MaxMin::Id user = solver_.user(link, index);
        if (user == solver_id) continue;
        const std::uint32_t job = flows_[active_[user].flow].job;
        lead_of_others += job != flow.job ? 1 : -1;
        if (job != flow.job) other_job = job;
    }
    active.meets_other_job = other_job != flow.job && lead_of_others >= 0;
    FluidTimes::Shared& shared =
        active.meets_other_job ? flow.times.with_other_jobs : flow.times.with_own_job;
    shared = {shared.seconds, link, active.meets_other_job ? other_job : flow.job};
}

void FluidNetwork::send_at(fabric::MaxMin::Id solver_id, double rate) {
    ActiveFlow& active = active_[solver_id];
    if (std::abs(rate - active.sent.rate) <= rate * 1e-12) return;
    set_rate(active, rate);
    if (rate < active.rate_alone) note_bottleneck(solver_id);
    const double seconds = std::max(0.0, flows_[active.flow].bytes() - active.sent.amount) / rate;
    active.end_event = sequence_++;
    if (seconds < 10 * to_seconds(latest_time))
        events_.push({now_ + from_seconds(seconds), active.end_event, {no_waiter, solver_id}});
}

/// A phase of a collective has too many links for a guess.
void FluidNetwork::note_change(const FluidFlow& flow) {
    budget_.add_change();
    const std::vector<CollectivePhase::Transfer>& transfers = flow.phase.transfers;
    if (transfers.size() != 1 || !transfers[0].connection.one_sided) solve_at_once();
}

/// The rates may jump here, so nothing is inferred from them about the batch that this ends.
void FluidNetwork::solve_at_once() {
    budget_.insist();
    batch_start_ = never;
}

/// A flow that was under way all through the batch is taken to have gone evenly from its old rate to its new
/// one. A flow that started within it should have had the new one, and not a guess.
void FluidNetwork::make_up_for_batch(fabric::MaxMin::Id solver_id) {
    ActiveFlow& active = active_[solver_id];
    const LinkLoads& loads = flows_[active.flow].loads;
    const double seconds =
        active.since < batch_start_ ? to_seconds(now_ - batch_start_) / 2 : to_seconds(now_ - active.since);
    const double sent = active.sent.at(now_);
    const double more = std::clamp((solver_.rate(solver_id) - active.sent.rate) * seconds, -sent,
                                   std::max(0.0, flows_[active.flow].bytes() - sent));
    active.sent.amount += more;
    jobs_[flows_[active.flow].job].amount += more * loads.network_bytes / loads.bytes;
}

void FluidNetwork::solve() {
    if (budget_.allows(now_)) {
        const std::span<const fabric::MaxMin::Id> solved = solver_.solve();
        double ages_s = 0;
        for (const fabric::MaxMin::Id solver_id : solved) {
            if (batch_start_ < now_) make_up_for_batch(solver_id);
            send_at(solver_id, solver_.rate(solver_id));
            ages_s += to_seconds(now_ - active_[solver_id].since);
        }
        budget_.spend(now_, solved.size(), ages_s);
        batch_start_ = never;
    } else {
        batch_start_ = std::min(batch_start_, now_);
        for (const fabric::MaxMin::Id solver_id : without_rate_) {
            if (active_[solver_id].flow != ActiveFlow::unused)
                send_at(solver_id, solver_.guess_rate(solver_id));
        }
    }
    without_rate_.clear();
}

/// The solver takes new capacities only while it is empty, so every flow leaves it and returns on its new
/// route.
void FluidNetwork::change_fabric() {
    std::vector<ActiveFlow> interrupted;
    for (fabric::MaxMin::Id solver_id = 0; solver_id < active_.size(); ++solver_id) {
        if (active_[solver_id].flow != ActiveFlow::unused) interrupted.push_back(deactivate(solver_id));
    }
    solve_at_once();
    routes_.apply_faults(now_);
    ++routes_version_;
    for (std::uint32_t link = 0; link < routes_.capacities().size(); ++link)
        solver_.set_capacity(link, routes_.capacities()[link]);
    for (const ActiveFlow& active : interrupted)
        activate(active.flow, active.done, active.sent.amount, active.outage);
}

/// Faults may recur for ever, but they do nothing for a flow that has no timer left.
bool FluidNetwork::can_move() const {
    return !events_.empty() || std::ranges::any_of(active_, [&](const ActiveFlow& active) {
        return active.flow != ActiveFlow::unused &&
               (!active.outage || next_change_ < active.outage->sends_until);
    });
}

Time FluidNetwork::next_event() {
    // All that happens at one time is solved together.
    if (solver_.is_stale() && (events_.empty() || events_.top().time > now_)) solve();
    while (!events_.empty() && events_.top().time > now_ && is_obsolete(events_.top())) events_.pop();
    if (!can_move()) return never;
    return std::min({events_.empty() ? never : events_.top().time, next_change_,
                     solver_.is_stale() ? std::max(now_, budget_.deadline()) : never});
}

void FluidNetwork::advance(Time time, const Transport& transport) {
    now_ = time;
    if (next_change_ <= now_) {
        next_change_ =
            fabric::next_fault_change(scenario_.faults, scenario_.fabric.switches.reroute_delay, now_);
        change_fabric();
    }
    while (!events_.empty() && events_.top().time == now_) {
        const Event event = events_.top();
        events_.pop();
        if (is_obsolete(event)) continue;
        if (event.callback.waiter != no_waiter) {
            transport.notify(event.callback);
        } else if (active_[event.callback.token].outage) {
            time_out(event.callback.token);
        } else {
            transport.notify(finish(event.callback.token));
        }
    }
}

}  // namespace pcclab
