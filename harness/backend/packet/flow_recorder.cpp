#include "backend/packet/flow_recorder.hpp"

#include "backend/common/outcomes.hpp"
#include "scenario/selection.hpp"
#include "units/count_of.hpp"

namespace pcclab {
namespace {

constexpr std::size_t flows_plotted = 24;

bool chooses_flows(const Scenario& scenario) {
    return scenario.plot && scenario.plot->flows.is_given();
}

}  // namespace

FlowRecorder::FlowRecorder(const Deployment& deployment, DelaySampler& sampler)
    : deployment_(deployment),
      sampler_(sampler),
      jobs_(deployment.scenario().jobs.size()),
      most_of_a_job_(chooses_flows(deployment.scenario())
                         ? 4 * flows_plotted
                         : std::max<std::size_t>(1, flows_plotted / jobs_.size())),
      has_windows_(deployment.scenario().fabric.nic.round_trip != Time{}),
      looked_at_(deployment.nodes().size()) {}

bool FlowRecorder::is_chosen(const PacketTransport::SendQp& qp) const {
    const Scenario& scenario = deployment_.scenario();
    const Connection& connection = qp.connection;
    return qp.spec && (!chooses_flows(scenario) ||
                       scenario.plot->flows.matches({connection.job, connection.from, connection.to,
                                                     flow_tag_of(scenario, *qp.spec), connection.id}));
}

/// Takes one flow from each server in turn.
void FlowRecorder::follow_first_flows() {
    const auto has_room = [&](const OfJob& job) { return job.first.size() < most_of_a_job_; };
    for (bool more = std::ranges::any_of(jobs_, has_room); std::exchange(more, false);) {
        for (std::uint32_t node = 0; node < looked_at_.size(); ++node) {
            const auto& qps = deployment_.nodes()[node].transport.send_qps();
            std::uint32_t& next = looked_at_[node];
            while (next < qps.size() && !(has_room(jobs_[qps[next].connection.job]) && is_chosen(qps[next])))
                ++next;
            if (next == qps.size()) continue;
            jobs_[qps[next].connection.job].first.push_back({{node, next}});
            sampler_.watch({node, next++});
            more = true;
        }
    }
}

void FlowRecorder::follow_slowest_flows(std::size_t interval) {
    const auto lost_s = [&](const Followed& flow) { return sampler_.lost_s(flow.place); };
    for (const auto& [index, place] : sampler_.slowest_of_jobs()) {
        auto& [first, slowest] = jobs_[index];
        if (std::ranges::count(first, place, &Followed::place) +
                    std::ranges::count(slowest, place, &Followed::place) !=
                0 ||
            !is_chosen(qp_at(place)))
            continue;
        if (slowest.size() == most_of_a_job_) {
            const auto least = std::ranges::min_element(slowest, {}, lost_s);
            if (lost_s(*least) >= sampler_.lost_s(place)) continue;
            slowest.erase(least);
        }
        slowest.push_back({.place = place,
                           .before = deployment_.received(qp_at(place)).payload,
                           .first_interval = interval});
        sampler_.watch(place);
    }
}

void FlowRecorder::sample(std::size_t interval) {
    follow_first_flows();
    follow_slowest_flows(interval);
    for (OfJob& job : jobs_) {
        for (std::vector<Followed>* flows : {&job.first, &job.slowest}) {
            for (Followed& flow : *flows) {
                const PacketTransport::SendQp& qp = qp_at(flow.place);
                const fabric::Requester::QpStatus status =
                    deployment_.fabric().nic_at(qp.spec->ends.source).requester().status(qp.handle.index);
                flow.rate.sample(interval, status.busy ? status.pacing.gbps() : NAN);
                if (has_windows_)
                    flow.window.sample(interval,
                                       status.busy && status.window ? count_of(*status.window) : NAN);
                flow.goodput.sample(interval, count_of(deployment_.received(qp).payload - flow.before));
            }
        }
    }
}

void FlowRecorder::halve() {
    for (OfJob& job : jobs_) {
        for (std::vector<Followed>* flows : {&job.first, &job.slowest}) {
            for (Followed& flow : *flows) {
                flow.rate.halve();
                flow.window.halve();
                flow.goodput.halve();
                flow.first_interval /= 2;
            }
        }
    }
}

/// Each job's flow that lost most comes first, then each job's second, and so on.
std::vector<const FlowRecorder::Followed*> FlowRecorder::plotted() const {
    std::vector<std::tuple<std::size_t, double, QpPlace, const Followed*>> ranked;
    for (const OfJob& job : jobs_) {
        const auto first = std::ssize(ranked);
        for (const std::vector<Followed>* flows : {&job.first, &job.slowest}) {
            for (const Followed& flow : *flows) {
                if (qp_at(flow.place).first_post != never)
                    ranked.emplace_back(0, -sampler_.lost_s(flow.place), flow.place, &flow);
            }
        }
        std::sort(ranked.begin() + first, ranked.end());
        std::size_t rank = 0;
        for (auto& entry : std::span{ranked.begin() + first, ranked.end()}) std::get<0>(entry) = rank++;
    }
    std::ranges::sort(ranked);
    std::vector<const Followed*> flows;
    for (const auto& entry : std::span{ranked}.first(std::min(flows_plotted, ranked.size())))
        flows.push_back(std::get<3>(entry));
    return flows;
}

std::vector<Panel> FlowRecorder::panels(Time start, std::span<const Time> times) const {
    constexpr double bytes_to_gigabits = 8e-9;
    Panel rates{"flow_rate",
                chooses_flows(deployment_.scenario())
                    ? "Rate that the firmware sets, for the chosen flows"
                    : "Rate that the firmware sets, for the flows that lost most time",
                "Gb/s"};
    Panel windows{"flow_window", "Window of those flows", "KB"};
    Panel goodput{"flow_goodput", "Goodput of those flows", "Gb/s"};
    for (const Followed* flow : plotted()) {
        const PacketTransport::SendQp& qp = qp_at(flow->place);
        const std::string name = flow_name(deployment_.scenario(), qp.connection, qp.qp);
        rates.lines.push_back(flow->rate.line(name, 1, start, times));
        if (has_windows_) windows.lines.push_back(flow->window.line(name, 1e-3, start, times));
        std::vector<float>& values =
            goodput.lines.emplace_back(flow->goodput.line(name, bytes_to_gigabits, start, times)).values;
        // What a flow delivered before it was followed is not known, which differs from nothing.
        if (flow->before != Bytes{})
            std::fill_n(values.begin(), std::min(values.size(), flow->first_interval + 1), NAN);
    }
    return has_windows_ ? std::vector{rates, windows, goodput} : std::vector{rates, goodput};
}

void FlowRecorder::finish(RunRecord& record) const {
    const Scenario& scenario = deployment_.scenario();
    std::map<std::array<std::uint32_t, 5>, std::size_t> places;
    for (const Followed* flow : plotted()) {
        const PacketTransport::SendQp& qp = qp_at(flow->place);
        places[{qp.connection.id, qp.connection.from, qp.connection.to, qp.connection.job, qp.qp}] =
            record.delays.flows.size();
        record.delays.flows.push_back({flow_name(scenario, qp.connection, qp.qp)});
    }
    for (std::size_t index = 0; index < record.flows.size(); ++index) {
        const FlowRecord& flow = record.flows[index];
        if (chooses_flows(scenario) && flow.tag &&
            scenario.plot->flows.matches({flow.job, flow.from, flow.to, flow.tag, flow.id}))
            ++record.delays.flows_chosen;
        const auto place = places.find({flow.id, flow.from, flow.to, flow.job, flow.qp});
        if (place == places.end()) continue;
        FlowDelays& explained = record.delays.flows[place->second];
        explained.index = index;
        explained.delays = delays_of_flow(scenario, record, flow, sampler_);
    }
}

}  // namespace pcclab
