#include "backend/flow/fluid_delays.hpp"

#include <algorithm>

#include "backend/common/least_times.hpp"
#include "backend/common/outcomes.hpp"
#include "backend/common/path_delays.hpp"
#include "scenario/selection.hpp"

namespace pcclab {
namespace {

class FluidDelays final : public DelaySource {
public:
    FluidDelays(const Scenario& scenario, const FluidNetwork& network)
        : scenario_(scenario), of_flows_(scenario.jobs.size()) {
        for (const FluidFlow& fluid : network.flows()) {
            if (fluid.phase.transfers.empty()) continue;
            const Connection& connection = fluid.phase.transfers[0].connection;
            if (connection.one_sided) {
                of_flows_[fluid.job].resize(scenario.jobs[fluid.job]->flows().size());
                of_flows_[fluid.job][connection.id] = &fluid;
            } else {
                phases_[{fluid.job, connection.id / connections_per_communicator}].push_back(&fluid);
            }
        }
    }

    /// A collective's QPs move in step, so each has the delays of its phases.
    Delays of_flow(const FlowRecord& flow) const override {
        if (!of_flows_[flow.job].empty()) {
            Delays delays;
            if (const FluidFlow* fluid = of_flows_[flow.job][flow.id])
                add(*fluid, delays, least_time_of(scenario_, flow).transfer_s);
            return delays;
        }
        return of_phases(
            flow.job, flow.id / connections_per_communicator,
            [&](const CollectivePhase& phase) {
                return std::ranges::any_of(phase.transfers, [&](const CollectivePhase::Transfer& transfer) {
                    const Connection& one = transfer.connection;
                    return one.id == flow.id && one.from == flow.from && one.to == flow.to;
                });
            },
            least_time_of(scenario_, flow).transfer_s);
    }

    Delays of_communicator(std::uint32_t job, const Communicator& group) const override {
        return of_phases(job, group.id(), [&](const CollectivePhase& phase) {
            const Connection& first = phase.transfers[0].connection;
            return group.contains(first.from) && group.contains(first.to);
        });
    }

    Delays of_job(std::uint32_t job) const override {
        Delays delays;
        for (const auto& [key, phases] : phases_) {
            if (key.first != job) continue;
            for (const FluidFlow* fluid : phases) add(*fluid, delays, 0);
        }
        return delays;
    }

private:
    template <class Admits>
    Delays of_phases(std::uint32_t job, std::uint32_t id, Admits admits, double own_s = 0) const {
        Delays delays;
        const auto found = phases_.find({job, id});
        if (found == phases_.end()) return delays;
        for (const FluidFlow* fluid : found->second) {
            if (!admits(fluid->phase)) continue;
            const double part_s = std::min(own_s, fluid->times.alone_s);
            add(*fluid, delays, part_s);
            own_s -= part_s;
        }
        return delays;
    }

    /// `own_s` of the fluid's time alone are its own bytes at its NIC's rate.
    void add(const FluidFlow& fluid, Delays& delays, double own_s) const {
        const auto on_link = [&](std::uint32_t link, std::uint32_t job) {
            return Delay{DelayKind::contention, link < scenario_.wiring->ports() ? link : no_port, job};
        };
        const FluidTimes& times = fluid.times;
        delays[{DelayKind::transfer}] += own_s;
        delays[times.narrowest ? on_link(*times.narrowest, fluid.job) : Delay{DelayKind::latency}] +=
            std::max(0.0, times.alone_s - own_s);
        for (const FluidTimes::Shared& shared : {times.with_own_job, times.with_other_jobs}) {
            if (shared.seconds > 0) delays[on_link(shared.link, shared.job)] += shared.seconds;
        }
        const PhaseTiming& timing = fluid.loads.timing;
        if (!fluid.phase.transfers[0].connection.one_sided)
            delays[{DelayKind::latency}] +=
                fluid.sendings * to_seconds(timing.fill + timing.ack_delay - fluid.phase.software.fill);
        if (const FluidTimes::Shared& slowed = times.on_slowed_link; slowed.seconds > 0)
            delays[{DelayKind::slow_link, slowed.link}] += slowed.seconds;
        if (times.outage_s > 0) delays[{DelayKind::loss, link_that_failed(fluid)}] += times.outage_s;
    }

    /// The routes may have left the link since, so any that failed is named if the fluid now crosses none.
    fabric::PortId link_that_failed(const FluidFlow& fluid) const {
        fabric::PortId found = no_port;
        for (const fabric::Fault& fault : scenario_.faults) {
            if (!fault.impairment.is_down) continue;
            for (const fabric::PortId port : fault.ports) {
                if (std::ranges::count(fluid.loads.links, port, &fabric::LinkLoad::link) != 0) return port;
                found = std::min(found, port);
            }
        }
        return found;
    }

    const Scenario& scenario_;
    /// Each job of flows has the fluid of each flow that began.
    std::vector<std::vector<const FluidFlow*>> of_flows_;
    /// The key is a job, and the id of some of its communicators.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<const FluidFlow*>> phases_;
};

}  // namespace

void add_fluid_delays(const Scenario& scenario, const FluidNetwork& network, bool of_flows,
                      RunRecord& record) {
    constexpr std::size_t most_flows = 24;
    const FluidDelays source{scenario, network};
    record.delays.jobs = delays_of_jobs(scenario, record, source);
    if (!of_flows || !scenario.plot || !scenario.plot->flows.is_given()) return;
    for (std::size_t index = 0; index < record.flows.size(); ++index) {
        const FlowRecord& flow = record.flows[index];
        if (flow.start == never ||
            !scenario.plot->flows.matches({flow.job, flow.from, flow.to, std::nullopt, flow.id}) ||
            ++record.delays.flows_chosen > most_flows)
            continue;
        const Connection connection{.job = flow.job,
                                    .id = flow.id,
                                    .from = flow.from,
                                    .to = flow.to,
                                    .one_sided = !scenario.jobs[flow.job]->flows().empty()};
        record.delays.flows.push_back({flow_name(scenario, connection, flow.qp), index,
                                       delays_of_flow(scenario, record, flow, source)});
    }
    std::ranges::stable_sort(record.delays.flows, std::greater{},
                             [](const FlowDelays& flow) { return total_of(flow.delays); });
}

}  // namespace pcclab
