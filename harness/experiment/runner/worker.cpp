#include "experiment/runner/worker.hpp"

#include <fmt/core.h>

#include <cassert>

#include "backend/backend.hpp"
#include "experiment/runner/checkpoint_keeper.hpp"
#include "experiment/runner/run_stamp.hpp"
#include "results/data_files.hpp"
#include "results/statistics.hpp"
#include "results/stored_run.hpp"
#include "results/summary.hpp"
#include "scenario/load.hpp"
#include "system/output_file.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

void add_extremes(Json& summary, const RunRecord& record) {
    std::size_t kilobytes = 0;
    for (const QueueLengthHistogram& census : record.queue_histograms) {
        for (const auto& counts : census.ports) kilobytes = std::max(kilobytes, counts.size() - 1);
    }
    summary[sampled_queue_kb] = kilobytes;
    std::vector<double> rates;
    for (const FlowRecord& flow : record.flows) rates.push_back(goodput_gbps(flow, record).value_or(0));
    if (rates.empty()) return;
    summary[slowest_flow_gbps] = std::ranges::min(rates);
    summary[fastest_flow_gbps] = std::ranges::max(rates);
}

void store_part(const Scenario& scenario, RunRecord record, const ResultFiles& result) {
    Json summary = summarize(scenario, record);
    if (result.detail == ResultDetail::series) {
        add_extremes(summary, record);
        // Only a report draws the map of links, which is most of a large fabric's series.
        record.series.links.frames.clear();
        replace_file(result.series(), to_compact_text(series_json(scenario, record)));
    }
    replace_file(result.summary(), to_compact_text(summary));
}

}  // namespace

fs::path ResultFiles::summary() const {
    return place.string() + (detail == ResultDetail::whole ? "/summary.json" : ".summary.json");
}

fs::path ResultFiles::series() const {
    assert(detail != ResultDetail::summary && "the run keeps its series");
    return place.string() + (detail == ResultDetail::whole ? "/series.json" : ".series.json");
}

std::vector<std::string> WorkerOrder::command() const {
    std::vector<std::string> words{own_program(),
                                   "worker",
                                   scenario,
                                   "--out",
                                   result.place,
                                   "--keep",
                                   std::string{name_in(result_details, result.detail)}};
    if (threads != 0) words.insert(words.end(), {"--threads", std::to_string(threads)});
    return words;
}

void work_on(const WorkerOrder& order, const std::function<void(double)>& progress) {
    const Scenario scenario = load_scenario({.file = order.scenario, .threads = order.threads});
    const auto go_on = [&](Time, double done) {
        progress(done);
        return !interrupted();
    };
    fs::path checkpoints = order.result.checkpoints();
    CheckpointKeeper keeper{scenario, [&] { return checkpoints; },
                            [](const std::string& text) { fmt::print(stderr, "note: {}\n", text); }};
    RunRecord record =
        run_scenario(scenario, {.progress = go_on,
                                .most_threads = order.most_threads,
                                .checkpoints = keeper.options(never, CheckpointSource{checkpoints})});
    const bool is_finished = record.ending.kind != fabric::Ending::Kind::interrupted;
    if (order.result.detail == ResultDetail::whole) {
        stamp_run(record, order.result.place);
        store_run(scenario, record, order.result.place);
    } else if (is_finished) {
        store_part(scenario, std::move(record), order.result);
    }
    if (std::error_code stays; is_finished) fs::remove_all(checkpoints, stays);
}

}  // namespace pcclab
