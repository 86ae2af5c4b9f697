#include "experiment/sweep/sweep_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "experiment/sweep/broken_limits.hpp"
#include "experiment/sweep/sweep_verdict.hpp"
#include "results/cells.hpp"
#include "results/data_files.hpp"
#include "results/report.hpp"
#include "results/statistics.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

/// A sweep of several firmwares may set a parameter that this run's lacks, which `pcclab run` would refuse.
std::string command_of(const Grid& grid, const ExperimentRun& run) {
    ScenarioRequest request = run.request;
    const auto sample = std::ranges::find(grid.samples, cells::text_at(run.summary, "firmware.sha256"),
                                          [](const Scenario& one) { return one.firmware[0]->file().sha256; });
    std::erase_if(request.settings, [&](const std::string& setting) {
        return sample != grid.samples.end() && setting.starts_with(parameter_prefix) &&
               find_parameter(*sample, std::string{trim(setting.substr(0, setting.find('=')))}) == nullptr;
    });
    return shell_line(run_words(request));
}

/// Returns the first outcome among a setting's runs that is not "done", with any limits that they broke.
std::string trouble_of(std::span<const Json> runs) {
    const auto failed =
        std::ranges::find_if(runs, [](const Json& run) { return run.at("outcome") != "done"; });
    if (failed == runs.end()) return {};
    std::vector<std::string> limits;
    for (const Json& run : runs) {
        for (std::string& limit : broken_limits(run.at("summary"))) {
            if (std::ranges::count(limits, limit) == 0) limits.push_back(std::move(limit));
        }
    }
    return plain_text(failed->at("outcome")) + (limits.empty() ? "" : ": " + join(limits, ", "));
}

std::string mean_and_spread(const std::vector<double>& values) {
    if (values.empty()) return "-";
    const auto [least, most] = std::ranges::minmax(values);
    if (least == most || mean(values) == 0) return cells::figure(mean(values));
    return fmt::format("{} ±{:.0f}%", cells::figure(mean(values)),
                       50 * (most - least) / std::abs(mean(values)));
}

}  // namespace

std::string csv_cell(const Json& value) {
    if (value.is_number_float())
        return std::isnan(value.get<double>()) ? "" : fmt::format("{}", value.get<double>());
    return value.is_null() ? "" : value.is_string() ? csv_text(value) : value.dump();
}

std::vector<std::string> wanted_metrics(const Grid& grid, std::vector<std::string> first) {
    constexpr std::size_t most_jobs = 8;
    const Scenario& scenario = grid.samples[0];
    std::vector<std::string> metrics;
    // Serving lasts as long as its requests keep coming, so its latencies lead and not the run's time.
    for (std::size_t job = 0; job < std::min(most_jobs, scenario.jobs.size()) && metrics.empty(); ++job) {
        if (scenario.jobs[job]->header().kind != "inference") continue;
        for (const char* figure : {"e2e_ms.mean", "ttft_ms.p99", "tbt_ms.p99", "slo_attainment"})
            metrics.push_back(fmt::format("jobs.{}.{}", job, figure));
    }
    metrics.insert(metrics.end(), {"sim_time_s", "flows.goodput_gbps", "flows.fct_us.p99", "queue_bytes.p99",
                                   scenario.fabric.nic.is_uet() ? "packets.trimmed" : "pfc.pauses"});
    for (const Expectation& expectation : scenario.expectations) metrics.push_back(expectation.metric);
    for (std::size_t job = 0; job < std::min(most_jobs, scenario.jobs.size()); ++job) {
        for (const char* figure : {"time_s", "busbw_GBps", "bubble_s", "exchange_us", "ttft_ms.p99",
                                   "tbt_ms.p99", "e2e_ms.mean", "slo_attainment", "overloaded"})
            metrics.push_back(fmt::format("jobs.{}.{}", job, figure));
    }
    metrics.insert(metrics.end(),
                   {"flows.fct_us.mean", "flows.slowdown.p99", "flows.jain", "queue_bytes.mean",
                    "queue_bytes.max_any", "pfc.paused_s", "packets.ecn_marked", "packets.cnp",
                    "packets.dropped", "firmware.core_load", "firmware.events_dropped"});
    for (const std::string& metric : metrics) {
        if (std::ranges::count(first, metric) == 0) first.push_back(metric);
    }
    return first;
}

Json sweep_document(const Grid& grid, std::vector<std::string> metrics) {
    Json axes = Json::array();
    for (const Grid::Axis& axis : grid.axes) {
        Json values = Json::array();
        for (const std::string& value : axis.values)
            values.push_back(settings_json({{axis.key, value}}).front());
        axes.push_back({{"key", axis.key}, {"values", values}});
    }
    Json runs = Json::array();
    for (const ExperimentRun& run : grid.runs)
        runs.emplace_back(run.to_json())["command"] = command_of(grid, run);
    for (const std::string& metric : wanted_metrics(grid, {})) {
        const auto has_it = [&](const Json& run) { return sweep_figure(run, metric).has_value(); };
        if (std::ranges::count(metrics, metric) == 0 && std::any_of(runs.begin(), runs.end(), has_it))
            metrics.push_back(metric);
    }
    Json sweep{{"format", experiment_format},
               {"name", grid.samples[0].name},
               {"axes", axes},
               {"metrics", metrics},
               {"runs", std::move(runs)}};
    Json best = best_setting_json(sweep);
    sweep["best"] = std::move(best);
    return sweep;
}

std::string sweep_csv(const Json& sweep) {
    std::string text;
    for (const Json& axis : sweep.at("axes")) text += csv_text(axis.at("key")) + ',';
    text += "outcome,";
    for (const Json& metric : sweep.at("metrics")) text += csv_text(metric) + ',';
    text += "result,error\n";
    for (const Json& run : sweep.at("runs")) {
        for (const Json& value : run.at("set")) text += csv_cell(value) + ',';
        text += csv_cell(run.at("outcome")) + ',';
        for (const Json& metric : sweep.at("metrics"))
            text += csv_cell(sweep_figure(run, metric).value_or(NAN)) + ',';
        text += csv_cell(run.at("result")) + ',' + csv_cell(run.at("error")) + '\n';
    }
    return text;
}

Table sweep_table(const Json& sweep, std::size_t metrics) {
    const Json& axes = sweep.at("axes");
    const bool averages = axes.size() > 1 && axes.back().at("key") == "seed";
    const std::size_t keys = axes.size() - std::size_t{averages};
    metrics = std::min(metrics, sweep.at("metrics").size());

    Table table{{{}}};
    for (std::size_t key = 0; key < keys; ++key) table.rows[0].push_back(axes[key].at("key"));
    for (std::size_t metric = 0; metric < metrics; ++metric)
        table.rows[0].push_back(sweep.at("metrics")[metric]);
    for (const std::span<const Json> group : runs_by_setting(sweep)) {
        std::vector<std::string> row;
        for (std::size_t key = 0; key < keys; ++key)
            row.push_back(plain_text(group[0].at("set").at(table.rows[0][key])));
        for (std::size_t metric = 0; metric < metrics; ++metric) {
            std::vector<double> values;
            for (const Json& run : group) {
                if (const auto figure = sweep_figure(run, table.rows[0][keys + metric]))
                    values.push_back(*figure);
            }
            row.push_back(mean_and_spread(values));
        }
        if (std::string trouble = trouble_of(group); !trouble.empty()) row.push_back(std::move(trouble));
        table.rows.push_back(std::move(row));
    }
    return table;
}

namespace {

/// Whether every run gave the same figures as the one before it on this axis.
bool changes_no_figure(const Grid& grid, std::size_t axis) {
    const std::size_t count = grid.axes[axis].values.size();
    std::size_t stride = 1;
    for (std::size_t later = axis + 1; later < grid.axes.size(); ++later)
        stride *= grid.axes[later].values.size();
    for (std::size_t i = 0; i < grid.runs.size(); ++i) {
        if (!grid.runs[i].completed()) return false;
        if (i / stride % count == 0) continue;
        for (const char* part :
             {"sim_time_s", "jobs", "flows", "queue_bytes", "pfc", "packets", "wire_bytes"}) {
            if (grid.runs[i].summary.value(part, Json{}) != grid.runs[i - stride].summary.value(part, Json{}))
                return false;
        }
    }
    return count > 1;
}

}  // namespace

Conclusion conclude_sweep(const Grid& grid) {
    constexpr std::size_t most_said = 10;
    Conclusion conclusion;
    std::size_t failures = 0;
    for (const ExperimentRun& run : grid.runs) {
        conclusion.status = std::max(conclusion.status, exit_status_of(run.outcome));
        if (!run.error.empty() && ++failures <= most_said)
            conclusion.add("failed", settings_text(settings_json(run.set)) + ": " + run.error);
    }
    if (failures > most_said)
        conclusion.add("failed", fmt::format("{} more, which sweep.csv has", failures - most_said));
    for (std::size_t axis = 0; axis < grid.axes.size(); ++axis) {
        if (grid.axes[axis].key == "seed" || !changes_no_figure(grid, axis)) continue;
        conclusion.add(
            "warning",
            fmt::format("every value of {} gave the same figures, so this traffic does not depend on it",
                        grid.axes[axis].key));
    }
    return conclusion;
}

std::string sweep_page(const Json& sweep) {
    Json runs = Json::array();
    for (const Json& run : sweep.at("runs")) {
        Json places = Json::array();
        for (const Json& axis : sweep.at("axes")) {
            const Json& values = axis.at("values");
            places.push_back(
                std::find(values.begin(), values.end(), run.at("set").at(axis.at("key").get<std::string>())) -
                values.begin());
        }
        Json figures = Json::array();
        for (const Json& metric : sweep.at("metrics"))
            figures.push_back(sweep_figure(run, metric).value_or(NAN));
        runs.push_back({{"places", places},
                        {"figures", figures},
                        {"outcome", run.at("outcome")},
                        {"error", run.at("error")},
                        {"broken", broken_limits(run.at("summary"))},
                        {"result", run.at("result")}});
    }
    Json verdicts = Json::array();
    std::optional<std::size_t> leading;
    for (const Json& metric : sweep.at("metrics")) {
        const auto [text, run, varies] = judge_sweep(sweep, metric);
        if (varies && !leading) leading = verdicts.size();
        verdicts.push_back({{"text", text},
                            {"run", run ? Json(*run) : Json{}},
                            {"command", run ? sweep.at("runs").at(*run).value("command", Json{}) : Json{}}});
    }
    return build_page("sweep.js", {{"title", sweep.at("name")},
                                   {"axes", sweep.at("axes")},
                                   {"metrics", sweep.at("metrics")},
                                   {"verdicts", std::move(verdicts)},
                                   {"leading", leading.value_or(0)},
                                   {"limits", sweep_limits_text(sweep)},
                                   {"runs", std::move(runs)}});
}

}  // namespace pcclab
