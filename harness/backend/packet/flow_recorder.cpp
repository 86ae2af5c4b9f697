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
      looked_at_(deployment.scenario().topology().servers()) {}

bool FlowRecorder::is_chosen(const PacketTransport::SendQp& qp) const {
    const Scenario& scenario = deployment_.scenario();
    const Connection& connection = qp.connection;
    return qp.spec && (!chooses_flows(scenario) ||
                       scenario.plot->flows.matches({connection.job, connection.from, connection.to,
                                                     flow_tag_of(scenario, *qp.spec), connection.id}));
}

std::vector<FlowRecorder::QpReading> FlowRecorder::read(std::span<const QpPlace> places) const {
    std::vector<QpReading> readings(places.size());
    const auto owner_of = [&](std::size_t index) {
        return deployment_.fabric().owners()[places[index].server];
    };
    for (std::size_t index = 0; index < places.size(); ++index) {
        const QpPlace place = places[index];
        if (!deployment_.has_node(place.server)) continue;
        const PacketTransport::SendQp& qp = deployment_.node(place.server).transport.send_qps()[place.index];
        readings[index] = {qp, {}, sampler_.lost_s(place)};
        if (qp.spec)
            readings[index].status =
                deployment_.fabric().nic_at(qp.spec->ends.source).requester().status(qp.handle.index);
    }
    deployment_.processes().share_each(readings, owner_of);
    return readings;
}

std::vector<Bytes> FlowRecorder::delivered_by(std::span<Followed* const> flows) const {
    std::vector<Bytes> delivered(flows.size());
    const auto owner_of = [&](std::size_t index) { return deployment_.receiver_of(flows[index]->latest.qp); };
    for (std::size_t index = 0; index < flows.size(); ++index) {
        if (owner_of(index) == deployment_.processes().rank())
            delivered[index] = deployment_.received(flows[index]->latest.qp).payload;
    }
    deployment_.processes().share_each(delivered, owner_of);
    return delivered;
}

std::vector<FlowRecorder::Followed*> FlowRecorder::followed() {
    std::vector<Followed*> all;
    for (OfJob& job : jobs_) {
        for (std::vector<Followed>* flows : {&job.first, &job.slowest}) {
            for (Followed& flow : *flows) all.push_back(&flow);
        }
    }
    return all;
}

void FlowRecorder::read_followed() {
    const std::vector<Followed*> flows = followed();
    std::vector<QpPlace> places;
    for (const Followed* flow : flows) places.push_back(flow->place);
    const std::vector<QpReading> readings = read(places);
    for (std::size_t index = 0; index < flows.size(); ++index) flows[index]->latest = readings[index];
}

void FlowRecorder::forget_flows() {
    std::ranges::fill(jobs_, OfJob{});
    std::ranges::fill(looked_at_, 0);
}

/// No server offers a job more than it could take.
std::vector<std::pair<QpPlace, std::uint32_t>> FlowRecorder::new_candidates() {
    std::vector<std::pair<QpPlace, std::uint32_t>> candidates;
    std::map<std::uint32_t, std::size_t> offered;
    for (std::uint32_t server = deployment_.fabric().first_server(); deployment_.has_node(server); ++server) {
        const auto& qps = deployment_.node(server).transport.send_qps();
        offered.clear();
        for (std::uint32_t& next = looked_at_[server]; next < qps.size(); ++next) {
            const std::uint32_t job = qps[next].connection.job;
            if (jobs_[job].first.size() + offered[job] == most_of_a_job_ || !is_chosen(qps[next])) continue;
            ++offered[job];
            candidates.push_back({{server, next}, job});
        }
    }
    return candidates;
}

/// Takes one flow from each server in turn.
void FlowRecorder::follow_first_flows() {
    const auto has_room = [&](const OfJob& job) { return job.first.size() < most_of_a_job_; };
    if (std::ranges::none_of(jobs_, has_room)) return;
    auto waiting = deployment_.processes().join(new_candidates());
    while (!waiting.empty()) {
        std::optional<std::uint32_t> last_server;
        for (const auto& [place, job] : std::exchange(waiting, {})) {
            if (!has_room(jobs_[job])) continue;
            if (std::exchange(last_server, place.server) == place.server) {
                waiting.emplace_back(place, job);
                continue;
            }
            jobs_[job].first.push_back({place});
            sampler_.watch(place);
        }
    }
}

void FlowRecorder::follow_slowest_flows(std::size_t interval) {
    std::vector<QpPlace> places;
    for (const auto& [index, place] : sampler_.slowest_of_jobs()) {
        const auto& [first, slowest] = jobs_[index];
        if (std::ranges::count(first, place, &Followed::place) +
                std::ranges::count(slowest, place, &Followed::place) ==
            0)
            places.push_back(place);
    }
    if (places.empty()) return;
    auto place = places.begin();
    for (const QpReading& reading : read(places)) {
        Followed flow{.place = *place++, .latest = reading, .first_interval = interval};
        if (!is_chosen(reading.qp)) continue;
        std::vector<Followed>& slowest = jobs_[reading.qp.connection.job].slowest;
        if (slowest.size() == most_of_a_job_) {
            const auto least =
                std::ranges::min_element(slowest, {}, [](const Followed& one) { return one.latest.lost_s; });
            if (least->latest.lost_s >= reading.lost_s) continue;
            slowest.erase(least);
        }
        flow.before = delivered_by(std::array{&flow})[0];
        sampler_.watch(flow.place);
        slowest.push_back(std::move(flow));
    }
}

void FlowRecorder::sample(std::size_t interval) {
    follow_first_flows();
    read_followed();
    follow_slowest_flows(interval);
    const std::vector<Followed*> flows = followed();
    const std::vector<Bytes> delivered = delivered_by(flows);
    for (std::size_t index = 0; index < flows.size(); ++index) {
        Followed& flow = *flows[index];
        const fabric::Requester::QpStatus& status = flow.latest.status;
        flow.rate.sample(interval, status.busy ? status.pacing.gbps() : NAN);
        flow.window.sample(interval, status.busy && status.window ? count_of(*status.window) : NAN);
        flow.goodput.sample(interval, count_of(delivered[index] - flow.before));
    }
}

void FlowRecorder::halve() {
    for (Followed* flow : followed()) {
        flow->rate.halve();
        flow->window.halve();
        flow->goodput.halve();
        flow->first_interval /= 2;
    }
}

/// Each job's flow that lost most comes first, then each job's second, and so on.
std::vector<const FlowRecorder::Followed*> FlowRecorder::plotted() const {
    std::vector<std::tuple<std::size_t, double, QpPlace, const Followed*>> ranked;
    for (const OfJob& job : jobs_) {
        const auto first = std::ssize(ranked);
        for (const std::vector<Followed>* flows : {&job.first, &job.slowest}) {
            for (const Followed& flow : *flows) {
                if (flow.latest.qp.first_post != never)
                    ranked.emplace_back(0, -flow.latest.lost_s, flow.place, &flow);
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
        const PacketTransport::SendQp& qp = flow->latest.qp;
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
        const PacketTransport::SendQp& qp = flow->latest.qp;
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
