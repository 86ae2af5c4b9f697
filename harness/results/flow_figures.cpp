#include "results/flow_figures.hpp"

#include "results/figures.hpp"
#include "results/rollout.hpp"
#include "results/statistics.hpp"

namespace pcclab {
namespace {

Json spread(std::vector<double> values) {
    if (values.empty()) return {{"mean", nullptr}, {"p50", nullptr}, {"p99", nullptr}, {"max", nullptr}};
    std::ranges::sort(values);
    return {{"mean", mean(values)},
            {"p50", percentile(values, 0.5)},
            {"p99", percentile(values, 0.99)},
            {"max", values.back()}};
}

}  // namespace

Json summarize_flows(const RunRecord& record, std::span<const FlowRecord> flows, const FlowFilter& belongs) {
    std::vector<double> times;
    std::vector<double> slowdowns;
    std::vector<double> rates;
    std::size_t count = 0;
    std::size_t finished = 0;
    std::size_t unfinished = 0;
    Bytes measured;
    Time last_byte = record.end;
    for (const FlowRecord& flow : flows) {
        if (belongs && !belongs(flow)) continue;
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

// Flows are grouped by the firmware that their sender starts with.
void add_firmware_groups(Json& summary, const Scenario& scenario, const RunRecord& record) {
    add_rollout(summary, scenario, record);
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

}  // namespace pcclab
