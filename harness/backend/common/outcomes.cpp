#include "backend/common/outcomes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace pcclab {

ProgressEstimate::ProgressEstimate(const Scenario& scenario)
    : duration_(scenario.duration), last_stop_(scenario.last_endless_flow()) {
    for (const JobLoad& load : scenario.loads) to_deliver_ += load.network_bytes;
}

double ProgressEstimate::operator()(Time now, double delivered) const {
    // Endless flows end by the clock; the others' progress is in their bytes.
    const double by_work = std::min(to_deliver_ == 0 ? 1 : delivered / to_deliver_,
                                    last_stop_ == Time{} ? 1 : to_seconds(now) / to_seconds(last_stop_));
    return std::min(1.0, std::max(by_work, to_seconds(now) / to_seconds(duration_)));
}

void conclude_jobs(const Scenario& scenario, RunRecord& record) {
    const Time last_finish = std::ranges::max_element(record.jobs, {}, &JobOutcome::finish)->finish;
    record.end = std::max(scenario.origin(), std::min(last_finish, record.ending.time));
    if (record.ending.kind != fabric::Ending::Kind::stalled) return;

    constexpr std::size_t shown = 3;
    for (std::size_t job = 0; job < record.jobs.size(); ++job) {
        const std::vector<std::string>& waiting = record.jobs[job].waiting;
        const std::string& name = scenario.jobs[job]->header().name;
        for (std::size_t i = 0; i < std::min(shown, waiting.size()); ++i) {
            record.ending.message += fmt::format("\n  {}: {}", name, waiting[i]);
        }
        if (waiting.size() > shown) {
            record.ending.message +=
                fmt::format("\n  {}: and {} more", name, with_commas(waiting.size() - shown));
        }
    }
}

std::vector<std::size_t> list_flow_entries(const Scenario& scenario, RunRecord& record) {
    std::vector<std::size_t> first_of_job;
    for (const auto& job : scenario.jobs) {
        first_of_job.push_back(record.flows.size());
        std::uint32_t id = 0;
        for (const Flow& flow : job->flows()) {
            record.flows.push_back({job->header().index, id++, 0, flow.from, flow.to, flow.size});
        }
    }
    return first_of_job;
}

std::string flow_name(const Scenario& scenario, const Connection& connection, std::uint32_t qp) {
    return fmt::format(
        "{} {}→{} #{}", scenario.jobs[connection.job]->header().name, connection.from, connection.to,
        connection.one_sided ? connection.id : connection.id % max_channels * connection.qps + qp);
}

void set_ideal_time(const Scenario& scenario, FlowRecord& flow, std::optional<fabric::Path> path) {
    const fabric::NvLink& nvlink = scenario.topology().nvlink;
    const fabric::NicSettings& nic = scenario.fabric.nic;
    if (flow.timed() && !path) flow.ideal = nvlink.rate.time_for(flow.size) + nvlink.delay;
    if (!path) return;
    if (flow.timed()) {
        // The last byte is through the slowest link, one frame has been stored and forwarded on each other
        // link, and an ACK is back.
        const Bytes frame = std::min(flow.size, nic.mtu) + nic.header;
        const Bytes on_wire =
            flow.size + nic.header * std::max<std::int64_t>(1, divide_up(flow.size.count(), nic.mtu.count()));
        flow.ideal = path->round_trip(frame + nic.ack_size) +
                     path->bottleneck().time_for(on_wire - frame) / scenario.topology().planes;
    }
    flow.path = std::move(path->ports);
}

}  // namespace pcclab
