#include "results/summary.hpp"

#include <fmt/core.h>

#include "results/causes.hpp"
#include "results/figures.hpp"
#include "results/findings.hpp"
#include "results/flow_figures.hpp"
#include "results/metric_table.hpp"
#include "support/named.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

using fabric::Ending;

Json summarize_job(const Scenario& scenario, const Job& job, const RunRecord& record) {
    const JobHeader& header = job.header();
    const JobOutcome& outcome = record.jobs[header.index];
    const JobLoad& load = scenario.loads[header.index];
    const bool finished = outcome.finish != never;
    const double seconds = to_seconds(outcome.finish - header.start);
    Json json{{"name", header.name},
              {"kind", header.kind},
              {"time_s", if_known(finished, seconds)},
              {"bound_s", if_known(!scenario.bus_bandwidths && load.is_known, load.bound_s)},
              {"bound_by", if_known(!scenario.bus_bandwidths && load.bound_s > 0, load.bound_by)}};
    job.add_figures(json, outcome);
    const auto [first, last] =
        std::equal_range(record.flows.begin(), record.flows.end(), FlowRecord{header.index},
                         [](const FlowRecord& a, const FlowRecord& b) { return a.job < b.job; });
    json["flows"] = summarize_flows(record, {first, last});
    json["causes"] = record.delays.jobs.empty()
                         ? Json::array()
                         : causes_json(scenario, header.index, record.delays.jobs[header.index]);
    return json;
}

Json summarize_queues(const Scenario& scenario, const RunRecord& record) {
    const auto first = record.ports.begin() +
                       std::min<std::ptrdiff_t>(scenario.wiring->endpoints(), std::ssize(record.ports));
    const bool known = record.measured() && first != record.ports.end();
    const auto deepest = std::ranges::max_element(first, record.ports.end(), {}, &PortRecord::mean_queue);
    const PortRecord port = known ? *deepest : PortRecord{};
    const Bytes most =
        known ? std::ranges::max_element(first, record.ports.end(), {}, &PortRecord::max_queue)->max_queue
              : Bytes{};
    return {{"mean", if_known(known, port.mean_queue)},
            {"p99", if_known(known, port.p99_queue.count())},
            {"max", if_known(known, port.max_queue.count())},
            {"max_any", if_known(known, most.count())},
            {"port", port.mean_queue > 0 ? Json(scenario.wiring->name_of(
                                               static_cast<fabric::PortId>(deepest - record.ports.begin())))
                                         : Json(nullptr)}};
}

}  // namespace

Json summarize(const Scenario& scenario, const RunRecord& record) {
    constexpr auto endings =
        std::to_array<Named<Ending::Kind>>({{Ending::Kind::finished, "finished"},
                                            {Ending::Kind::duration, "duration"},
                                            {Ending::Kind::firmware_fault, "firmware-fault"},
                                            {Ending::Kind::stalled, "stalled"},
                                            {Ending::Kind::interrupted, "interrupted"}});
    const FirmwareFile& firmware = scenario.firmware[0]->file();
    Json summary{{"format", result_format},
                 {"name", scenario.name},
                 {"backend", scenario.backend->name},
                 {"completed", record.completed()},
                 {"ending", name_in(endings, record.ending.kind)},
                 {"message", if_known(!record.ending.message.empty(), record.ending.message)},
                 {"sim_time_s", to_seconds(record.end - scenario.origin())},
                 {"topology",
                  {{"gpus", scenario.topology().hosts},
                   {"servers", scenario.topology().servers()},
                   {"switches", scenario.topology().bought_switches()},
                   {"links", scenario.topology().cables()}}},
                 {"jobs", Json::array()},
                 {"flows", summarize_flows(record, record.flows)},
                 {"queue_bytes", summarize_queues(scenario, record)},
                 {"pfc", Json::object()},
                 {"packets", Json::object()},
                 {"wire_bytes", Json::object()},
                 {"firmware", {{"name", firmware.name}, {"sha256", firmware.sha256}}},
                 {"findings", Json::array()}};
    add_measured_metrics(summary, scenario, record);
    for (const auto& job : scenario.jobs) summary["jobs"].push_back(summarize_job(scenario, *job, record));
    for (const auto& job : scenario.jobs) {
        for (const auto& [kind, text] : job->findings(record.jobs[job->header().index]))
            add_finding(summary, {kind, text});
    }
    if (const auto cut_off = std::ranges::count_if(record.flows, &FlowRecord::cut_off); cut_off != 0) {
        add_finding(
            summary,
            {"unfinished", fmt::format("The end of the run cut off {}. Each counts with its age, so the true "
                                       "completion times and slowdowns are higher than these.",
                                       counted(static_cast<std::uint64_t>(cut_off), "flow"))});
    }
    scenario.backend->complete_summary(summary, scenario, record);
    add_findings_of_causes(summary, scenario, record);

    const ResourceUsage usage = own_usage();
    summary["host"] = {
        {"cpu_s", usage.cpu_s}, {"wall_s", usage.wall_s}, {"peak_rss_bytes", usage.peak_memory.count()}};
    if (const fabric::ExchangeTotals& exchanges = record.exchanges; exchanges.processes > 1) {
        summary["host"]["mpi"] = {{"processes", exchanges.processes},
                                  {"exchanges", exchanges.rounds},
                                  {"sent_bytes", exchanges.sent.count()},
                                  {"exchange_s", exchanges.seconds}};
    }
    summary["expect"] = judge_expectations(scenario, summary);
    return summary;
}

Json blank_summary(const Scenario& scenario) {
    return summarize(scenario, RunRecord{.jobs = std::vector<JobOutcome>(scenario.jobs.size())});
}

}  // namespace pcclab
