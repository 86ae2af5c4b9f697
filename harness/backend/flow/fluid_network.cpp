#include "backend/flow/fluid_network.hpp"

#include <algorithm>

namespace pcclab {

FluidNetwork::FluidNetwork(const Scenario& scenario)
    : routes_(scenario),
      solver_(routes_.capacities()),
      changes_(routes_.changes()),
      jobs_(scenario.jobs.size()) {
    std::ranges::reverse(changes_);
}

const LinkLoads& FluidNetwork::imprint(FluidFlow& pour) {
    if (std::exchange(pour.routes_version, routes_version_) != routes_version_)
        pour.imprint = routes_.imprint(pour.phase);
    return pour.imprint;
}

void FluidNetwork::start(FluidFlow& pour, Callback done) {
    pour.first_start = std::min(pour.first_start, now_);
    add(pour, done, 0);
}

void FluidNetwork::add(FluidFlow& pour, Callback done, double sent) {
    const fabric::MaxMin::Id id = solver_.add(imprint(pour).loads);
    if (id == fluids_.size()) fluids_.emplace_back();
    fluids_[id] = {&pour, done, {sent, 0, now_}};
    pour.fluid = id;
}

FluidNetwork::Fluid FluidNetwork::remove(fabric::MaxMin::Id id) {
    Fluid& fluid = fluids_[id];
    set_rate(fluid, 0);
    fluid.pour->fluid.reset();
    solver_.remove(id);
    return std::exchange(fluid, {});
}

void FluidNetwork::stop(FluidFlow& pour) {
    pour.drained = progress(pour);
    pour.last_end = now_;
    if (pour.fluid) remove(*pour.fluid);
}

double FluidNetwork::progress(const FluidFlow& pour) const {
    return pour.drained +
           (pour.fluid ? std::min(1.0, fluids_[*pour.fluid].sent.at(now_) / pour.imprint.bytes) : 0);
}

void FluidNetwork::set_rate(Fluid& fluid, double rate) {
    const LinkLoads& print = fluid.pour->imprint;
    Meter& job = jobs_[fluid.pour->job];
    if (print.network_bytes != 0)
        job.set_rate(now_, job.rate + (rate - fluid.sent.rate) * print.network_bytes / print.bytes);
    fluid.sent.set_rate(now_, rate);
}

void FluidNetwork::solve() {
    for (const fabric::MaxMin::Id id : solver_.solve()) {
        Fluid& fluid = fluids_[id];
        const double rate = solver_.rate(id);
        if (std::abs(rate - fluid.sent.rate) <= rate * 1e-12) continue;
        set_rate(fluid, rate);
        const double seconds = std::max(0.0, fluid.pour->imprint.bytes - fluid.sent.amount) / rate;
        fluid.event = sequence_++;
        if (seconds < 10 * to_seconds(latest_time))
            events_.push({now_ + from_seconds(seconds), fluid.event, {nullptr, id}});
    }
}

void FluidNetwork::change_fabric() {
    std::vector<Fluid> lifted;
    for (fabric::MaxMin::Id id = 0; id < fluids_.size(); ++id) {
        if (fluids_[id].pour != nullptr) lifted.push_back(remove(id));
    }
    routes_.apply_faults(now_);
    ++routes_version_;
    for (std::uint32_t link = 0; link < routes_.capacities().size(); ++link)
        solver_.set_capacity(link, routes_.capacities()[link]);
    for (const Fluid& fluid : lifted) add(*fluid.pour, fluid.done, fluid.sent.amount);
}

Time FluidNetwork::next_event() {
    // All that happens at one time is solved together.
    if (solver_.is_stale() && (events_.empty() || events_.top().time > now_)) solve();
    while (!events_.empty() && events_.top().time > now_ && is_obsolete(events_.top())) events_.pop();
    return std::min(events_.empty() ? never : events_.top().time, changes_.empty() ? never : changes_.back());
}

void FluidNetwork::advance(Time time) {
    now_ = time;
    if (!changes_.empty() && changes_.back() == now_) {
        changes_.pop_back();
        change_fabric();
    }
    while (!events_.empty() && events_.top().time == now_) {
        const Event event = events_.top();
        events_.pop();
        if (event.callback.waiter != nullptr) {
            event.callback();
        } else if (!is_obsolete(event)) {
            const std::uint32_t link = solver_.bottleneck(event.callback.token);
            const Fluid fluid = remove(event.callback.token);
            FluidFlow& pour = *fluid.pour;
            const std::vector<fabric::LinkLoad>& loads = pour.imprint.loads;
            pour.slowest = pour.imprint.carried[static_cast<std::size_t>(
                std::ranges::find(loads, link, &fabric::LinkLoad::link) - loads.begin())];
            ++pour.drained;
            pour.last_end = now_ + pour.imprint.fill + pour.imprint.back;
            fluid.done();
        }
    }
}

}  // namespace pcclab
