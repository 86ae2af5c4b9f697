#include "results/summary.hpp"

#include <fmt/core.h>

#include "results/figures.hpp"
#include "results/findings.hpp"
#include "results/job_summary.hpp"
#include "results/statistics.hpp"
#include "results/testbed_summary.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

using fabric::Ending;

Json spread(std::vector<double> values) {
    if (values.empty()) return {{"mean", nullptr}, {"p50", nullptr}, {"p99", nullptr}, {"max", nullptr}};
    std::ranges::sort(values);
    return {{"mean", mean(values)},
            {"p50", percentile(values, 0.5)},
            {"p99", percentile(values, 0.99)},
            {"max", values.back()}};
}

/// The figures of the flows that `belongs` picks.
template <class Predicate>
Json summarize_flows(const RunRecord& record, std::span<const FlowRecord> flows, Predicate belongs) {
    std::vector<double> times;
    std::vector<double> slowdowns;
    std::vector<double> rates;
    std::size_t count = 0;
    std::size_t finished = 0;
    std::size_t unfinished = 0;
    Bytes measured;
    Time last_byte = record.end;
    for (const FlowRecord& flow : flows) {
        if (!belongs(flow)) continue;
        ++count;
        finished += std::size_t{flow.finished()};
        unfinished += std::size_t{flow.cut_off()};
        measured += flow.measured;
        if (flow.finished()) last_byte = std::max(last_byte, flow.finish);
        if (const auto rate = goodput_gbps(flow, record)) rates.push_back(*rate);
        if (!flow.timed()) continue;
        times.push_back(to_microseconds(flow.completion_time(record.end)));
        slowdowns.push_back(flow.slowdown(record.end));
    }
    return {{"count", count},
            {"finished", finished},
            {"unfinished", unfinished},
            {"fct_us", spread(std::move(times))},
            {"slowdown", spread(std::move(slowdowns))},
            {"goodput_gbps", if_known(record.measured() && count != 0,
                                      gigabits_per_second(measured, last_byte - record.measure_from))},
            {"mean_gbps", if_known(!rates.empty(), mean(rates))},
            {"jain", or_null(jain_index(rates))}};
}

bool any_flow(const FlowRecord& /*flow*/) {
    return true;
}

Json summarize_job(const Scenario& scenario, const Job& job, const RunRecord& record) {
    const JobHeader& header = job.header();
    const JobOutcome& outcome = record.jobs[header.index];
    const JobLoad& load = scenario.loads[header.index];
    const bool finished = outcome.finish != never;
    const double seconds = to_seconds(outcome.finish - header.start);
    Json json{{"name", header.name},
              {"kind", header.kind},
              {"time_s", if_known(finished, seconds)},
              {"bound_s", if_known(!scenario.bus_bandwidths, load.bound_s)},
              {"bound_by", if_known(!scenario.bus_bandwidths && load.bound_s > 0, load.bound_by)}};
    if (const auto* program = dynamic_cast<const ProgramJob*>(&job))
        add_program_figures(json, *program, outcome);
    const auto [first, last] =
        std::equal_range(record.flows.begin(), record.flows.end(), FlowRecord{header.index},
                         [](const FlowRecord& a, const FlowRecord& b) { return a.job < b.job; });
    json["flows"] = summarize_flows(record, {first, last}, any_flow);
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

Json summarize_pauses(const RunRecord& record) {
    PortRecord total;
    for (const PortRecord& port : record.ports) {
        total.pauses += port.pauses;
        total.paused += port.paused;
        total.all_pauses += port.all_pauses;
    }
    return {{"pauses", if_known(record.measured(), total.pauses)},
            {"paused_s", if_known(record.measured(), to_seconds(total.paused))},
            {"pauses_from_start", total.all_pauses}};
}

Json summarize_firmware(const Scenario& scenario, const RunRecord& record) {
    const FirmwareCounts& counts = record.firmware;
    Json by_type = Json::object();
    for (const cores::EventType type : cores::event_types) {
        by_type[std::string{name_of(type)}] = counts.events[index_of(type)];
    }
    Json counters = Json::object();
    for (const auto& choice : scenario.firmware) {
        for (const cores::Description& counter : choice->algorithm().counters) {
            counters[counter.name] =
                counts.counters.contains(counter.name) ? counts.counters.at(counter.name) : 0;
        }
    }
    const cores::ClusterSettings& cluster = scenario.fabric.nic.cluster;
    const Time span = record.ending.time - scenario.origin();
    return {{"name", scenario.firmware[0]->file().name},
            {"sha256", scenario.firmware[0]->file().sha256},
            {"events", std::accumulate(counts.events.begin(), counts.events.end(), std::uint64_t{0})},
            {"events_by_type", by_type},
            {"events_merged", counts.merged},
            {"events_dropped", counts.dropped},
            {"instructions", counts.instructions},
            {"cycles", counts.cycles},
            {"rate_changes", counts.rate_changes},
            {"core_load", if_known(!cluster.ideal && span > Time{},
                                   to_seconds(counts.busiest) / cluster.cores / to_seconds(span))},
            {"saturated_s", to_seconds(counts.saturated)},
            {"counters", counters}};
}

/// Flows are grouped by the firmware that their sender starts with.
void add_firmware_groups(Json& summary, const Scenario& scenario, const RunRecord& record) {
    const std::uint32_t last = std::ranges::max(scenario.firmware_of_host);
    if (last == 0) return;
    std::vector<double> shares;
    for (std::uint32_t index = 0; index <= last; ++index) {
        const Json flows = summarize_flows(record, record.flows, [&](const FlowRecord& flow) {
            return scenario.firmware_of_host[scenario.topology().nic_owner(flow.from)] == index;
        });
        if (const auto share = number_at(flows, "mean_gbps")) shares.push_back(*share);
        const FirmwareFile& file = scenario.firmware[index]->file();
        summary["firmware"]["groups"].push_back(
            {{"name", file.name},
             {"sha256", file.sha256},
             {"hosts", std::ranges::count(scenario.firmware_of_host, index)},
             {"flows", flows}});
    }
    summary["firmware"]["jain_between_groups"] = or_null(jain_index(shares));
}

/// The flow back end has none of these to measure, and says so.
void blank_packet_figures(Json& summary, const Scenario& scenario) {
    for (const char* table : {"queue_bytes", "pfc", "packets", "wire_bytes", "firmware"}) {
        blank_figures(summary[table]);
    }
    summary["firmware"].update(Json{{"name", "none"}, {"sha256", ""}, {"counters", Json::object()}});
    summary["findings"].push_back(
        {{"kind", "idle"},
         {"text",
          fmt::format("No congestion control ran, and no firmware or packets: the flow back end {}shares the "
                      "links max-min fairly, at once and with no queues.",
                      scenario.bus_bandwidths
                          ? "timed collectives from the bus bandwidths that it was given, and otherwise "
                          : "")}});
}

Json judge(const Scenario& scenario, const Json& summary) {
    Json verdicts = Json::array();
    for (const Expectation& expectation : scenario.expectations) {
        const std::optional<double> value = number_at(summary, expectation.metric);
        const bool passed =
            value && *value >= expectation.min.value_or(*value) && *value <= expectation.max.value_or(*value);
        verdicts.push_back({{"metric", expectation.metric},
                            {"min", or_null(expectation.min)},
                            {"max", or_null(expectation.max)},
                            {"value", or_null(value)},
                            {"passed", passed}});
    }
    return verdicts;
}

std::vector<std::string> metric_names(const Json& summary) {
    std::vector<std::string> names;
    const Json flat = summary.flatten();
    for (const auto& item : flat.items()) {
        if (!item.value().is_string()) names.push_back(join(split(item.key().substr(1), '/'), "."));
    }
    return names;
}

}  // namespace

Json summarize(const Scenario& scenario, const RunRecord& record) {
    constexpr std::array ending_names{"finished", "duration", "firmware-fault", "stalled", "interrupted"};
    const PacketCounts& packets = record.packets;
    Json summary{{"format", result_format},
                 {"name", scenario.name},
                 {"backend", record.backend},
                 {"completed", record.ending.kind == Ending::Kind::finished ||
                                   record.ending.kind == Ending::Kind::duration},
                 {"ending", ending_names[static_cast<std::size_t>(record.ending.kind)]},
                 {"message", if_known(!record.ending.message.empty(), record.ending.message)},
                 {"sim_time_s", to_seconds(record.end - scenario.origin())},
                 {"topology",
                  {{"gpus", scenario.topology().hosts},
                   {"servers", scenario.topology().servers()},
                   {"switches", scenario.topology().boxes()},
                   {"links", scenario.topology().cables()}}},
                 {"jobs", Json::array()},
                 {"flows", summarize_flows(record, record.flows, any_flow)},
                 {"queue_bytes", summarize_queues(scenario, record)},
                 {"pfc", summarize_pauses(record)},
                 {"packets",
                  {{"data", packets.data},
                   {"hops", packets.hops},
                   {"dropped", packets.dropped},
                   {"ecn_marked", packets.ecn_marked},
                   {"cnp", packets.cnp},
                   {"retransmitted", packets.retransmitted},
                   {"timeouts", packets.timeouts}}},
                 {"wire_bytes",
                  {{"sent", record.ledger.sent.count()},
                   {"received", record.ledger.received.count()},
                   {"dropped", record.ledger.dropped.count()},
                   {"in_flight", record.ledger.in_flight.count()}}},
                 {"firmware", summarize_firmware(scenario, record)},
                 {"findings", Json::array()}};
    for (const auto& job : scenario.jobs) summary["jobs"].push_back(summarize_job(scenario, *job, record));
    if (const auto cut_off = std::ranges::count_if(record.flows, &FlowRecord::cut_off); cut_off != 0) {
        summary["findings"].push_back(
            {{"kind", "unfinished"},
             {"text", fmt::format("The end of the run cut off {}. Each counts with its age, so the true "
                                  "completion times and slowdowns are higher than these.",
                                  counted(static_cast<std::uint64_t>(cut_off), "flow"))}});
    }
    if (scenario.backend == Backend::flow) {
        blank_packet_figures(summary, scenario);
    } else if (scenario.backend == Backend::verbs) {
        add_firmware_groups(summary, scenario, record);
        add_testbed_figures(summary, scenario, record);
    } else {
        add_firmware_groups(summary, scenario, record);
        for (const Finding& finding : explain(scenario, record)) {
            summary["findings"].push_back({{"kind", finding.kind}, {"text", finding.text}});
        }
    }

    const ResourceUsage usage = own_usage();
    summary["host"] = {
        {"cpu_s", usage.cpu_s}, {"wall_s", usage.wall_s}, {"peak_rss_bytes", usage.peak_memory.count()}};
    summary["expect"] = judge(scenario, summary);
    return summary;
}

bool is_lower_bound(const Json& summary, const std::string& metric) {
    const std::size_t at = std::min(metric.find("flows.fct_us"), metric.find("flows.slowdown"));
    return at != std::string::npos && number_at(summary, metric.substr(0, at) + "flows.unfinished") > 0;
}

void check_expectations(const Scenario& scenario) {
    if (scenario.expectations.empty()) return;
    const Json blank = summarize(scenario, RunRecord{.jobs = std::vector<JobOutcome>(scenario.jobs.size())});
    for (const Expectation& expectation : scenario.expectations) {
        const Json* value = find_path(blank, expectation.metric);
        if (value != nullptr && !value->is_structured() && !value->is_string()) continue;
        // Only the NICs know what counters they have.
        if (scenario.testbed && expectation.metric.starts_with("testbed.counters.")) continue;
        const std::string cure = suggest(expectation.metric, metric_names(blank));
        throw InputError(
            expectation.origin,
            fmt::format("{} is not a figure of the summary", in_quotes(expectation.metric)),
            cure.ends_with('?')
                ? cure
                : "name one that `pcclab run --json` prints, such as flows.fct_us.p99 or jobs.0.time_s");
    }
}

}  // namespace pcclab
