#include "results/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "document/toml_text.hpp"
#include "results/cells.hpp"
#include "results/metric_table.hpp"
#include "scenario/stored_scenario.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using namespace cells;

Table headed(std::string corner, std::span<const StoredRun> runs) {
    Table table{{{std::move(corner)}}};
    for (const StoredRun& run : runs) table.rows[0].push_back(run.label);
    return table;
}

/// A row is left out if no run has the figure, or if it is `rare` and 0 in every run.
void add_row(Table& table, std::span<const StoredRun> runs, const std::string& label, const std::string& path,
             Formatter format, bool rare = false) {
    const auto has_it = [&](const StoredRun& run) {
        return number_at(run.summary, path).value_or(rare ? 0 : -1) != (rare ? 0 : -1);
    };
    if (std::ranges::none_of(runs, has_it)) return;
    std::vector<std::string>& row = table.rows.emplace_back(1, label);
    for (const StoredRun& run : runs) row.push_back(cell(run.summary, path, format));
}

template <class AddRow>
void add_request_rows(const AddRow& row, const std::string& name) {
    row("  " + name + ": requests", "requests", count);
    row("    cut off, and counted with their age", "unfinished_requests", count);
    row("    overloaded: arriving each second", "overload.offered_per_s", two_places);
    row("    overloaded: begun each second", "overload.served_per_s", two_places);
    for (const auto& [label, key] : {std::pair{"time to first token", "ttft_ms"},
                                     {"time between tokens", "tbt_ms"},
                                     {"end to end", "e2e_ms"}}) {
        for (const char* figure : {"mean", "p99"})
            row(fmt::format("    {}, {}", label, figure), fmt::format("{}.{}", key, figure), milliseconds);
    }
    for (const auto& [label, key] : {std::pair{"queueing", "queueing"},
                                     {"compute", "compute"},
                                     {"KV transfer", "kv_transfer"},
                                     {"exchange", "exchange"}})
        row(fmt::format("    {}, mean", label), fmt::format("split_ms.{}", key), milliseconds);
    row("    within the limits", "slo_attainment", percent, false);
    row("    tokens a second", "tokens_per_s", count);
    row("    KV caches sent", "kv_bytes", bytes);
}

void add_job_rows(Table& table, std::span<const StoredRun> runs) {
    constexpr std::size_t most_jobs = 8;
    const Json& jobs = list_at(runs[0].summary, "jobs");
    for (std::size_t job = 0; job < std::min(jobs.size(), most_jobs); ++job) {
        const std::string name = text_at(jobs[job], "name");
        const auto row = [&](const std::string& label, std::string_view path, Formatter format,
                             bool rare = true) {
            add_row(table, runs, label, fmt::format("jobs.{}.{}", job, path), format, rare);
        };
        const bool has_split = jobs[job].contains("split_s");
        if (jobs.size() > 1 || has_split) row("  " + name, "time_s", seconds, false);
        if (text_at(jobs[job], "plan.schedule") == "formula") {
            row("    of which simulated, on one stage", "simulated_s", seconds);
            row("    bubble, by SimAI's formula", "formula.bubble_s", seconds);
            row("    PP, by SimAI's formula", "formula.pp_s", seconds);
        } else {
            row("    compute", "split_s.compute", seconds);
            for (const Parallelism kind : traffic_classes) {
                row("    exposed " + upper_case(name_of(kind)), fmt::format("split_s.{}", name_of(kind)),
                    seconds);
            }
            row("    waiting for late ranks", "split_s.late", seconds);
            row("    bubble", "split_s.bubble", seconds);
            if (number_at(jobs[job], "plan.pp") > 1)
                row("  " + name + ", by SimAI's formula", "formula.time_s", seconds);
        }
        row("  " + name + ": each exchange", "exchange_us", microseconds);
        row("    GB/s, as DeepEP counts them", "bandwidth_GBps", two_places);
        add_request_rows(row, name);
        for (const Parallelism kind : traffic_classes) {
            row(fmt::format("  {}: {} latency, p99", name, upper_case(name_of(kind))),
                fmt::format("latency_us.{}.p99", name_of(kind)), microseconds);
        }
    }
}

void add_group_rows(Table& table, std::span<const StoredRun> runs) {
    const Json& groups = list_at(runs[0].summary, "firmware.groups");
    for (std::size_t group = 0; group < groups.size(); ++group) {
        const std::string label = group == 0 ? "  a flow of the main firmware"
                                             : fmt::format("  a flow of override {}, {}", group - 1,
                                                           text_at(groups[group], "name"));
        add_row(table, runs, label, fmt::format("firmware.groups.{}.flows.mean_gbps", group), gbps);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest, which the reader limits
void flatten(const Value& value, const std::string& path,
             std::vector<std::pair<std::string, std::string>>& out) {
    const bool nests = value.as<Value::Table>() != nullptr ||
                       (!value.children.empty() && value.children.front().as<Value::Table>() != nullptr);
    if (!nests) {
        out.emplace_back(
            path, value.as<std::string>() != nullptr ? *value.as<std::string>() : to_inline_toml(value));
        return;
    }
    std::size_t index = 0;
    for (const Value& child : value.children) {
        flatten(child,
                (path.empty() ? "" : path + '.') +
                    (value.as<Value::Table>() != nullptr ? child.key : std::to_string(index++)),
                out);
    }
}

}  // namespace

Table figures_table(std::span<const StoredRun> runs) {
    Table table = headed("", runs);
    add_row(table, runs, std::ranges::any_of(runs, &StoredRun::is_measured) ? "Time" : "Simulated time",
            "sim_time_s", seconds);
    add_job_rows(table, runs);
    table.rows.push_back({"Flows finished"});
    for (const StoredRun& run : runs) {
        table.rows.back().push_back(cell(run.summary, "flows.finished", count) + " of " +
                                    cell(run.summary, "flows.count", count));
    }
    // A replica's QPs idle between requests, so their times say nothing of the fabric.
    const bool only_serves = std::ranges::all_of(runs, [](const StoredRun& run) {
        return std::ranges::all_of(list_at(run.summary, "jobs"),
                                   [](const Json& job) { return text_at(job, "kind") == "inference"; });
    });
    for (const SummaryMetric& metric : summary_metrics()) {
        if (metric.path == "firmware.jain_between_groups") add_group_rows(table, runs);
        if (only_serves && (metric.counts_unfinished || metric.path == "flows.jain") &&
            metric.path.starts_with("flows."))
            continue;
        if (!metric.label.empty())
            add_row(table, runs, std::string{metric.label}, std::string{metric.path}, metric.unit,
                    metric.is_rare);
    }
    return table;
}

Table differences_table(std::span<const StoredRun> runs) {
    if (runs.size() < 2) return {};
    std::vector<std::string> order;
    std::map<std::string, std::vector<std::string>> values;
    std::set<std::string> shown;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        std::vector<std::pair<std::string, std::string>> settings;
        Value scenario = parse_toml(runs[i].scenario, "the scenario.toml of " + runs[i].label);
        for (const std::string& key : given_parameters(scenario)) shown.insert(key);
        scenario.erase("derived");
        flatten(scenario, "", settings);
        settings.emplace_back("firmware.sha256", text_at(runs[i].summary, "firmware.sha256").substr(0, 12));
        const Json& groups = list_at(runs[i].summary, "firmware.groups");
        for (std::size_t group = 1; group < groups.size(); ++group) {
            settings.emplace_back(fmt::format("firmware.override.{}.sha256", group - 1),
                                  text_at(groups[group], "sha256").substr(0, 12));
        }
        for (const auto& [key, value] : settings) {
            const auto [entry, added] = values.try_emplace(key, runs.size(), "-");
            if (added) order.push_back(key);
            entry->second[i] = value;
        }
    }
    Table table = headed("Settings that differ", runs);
    for (const std::string& key : order) {
        std::vector<std::string> given = values[key];
        // One firmware lacks another's parameters, and a simulation has no testbed. Neither is a difference,
        // but for a parameter that the user gave.
        if ((key.starts_with("firmware.params.") && !shown.contains(key)) || key.starts_with("testbed."))
            std::erase(given, "-");
        if (std::ranges::count(given, given[0]) == std::ssize(given)) continue;
        table.rows.push_back(values[key]);
        table.rows.back().insert(table.rows.back().begin(), key);
    }
    return table.rows.size() == 1 ? Table{} : table;
}

Json differences_json(const Table& differences) {
    Json json = Json::object();
    for (std::size_t row = 1; row < differences.rows.size(); ++row) {
        json[differences.rows[row][0]] =
            std::vector<std::string>{differences.rows[row].begin() + 1, differences.rows[row].end()};
    }
    return json;
}

Table expectations_table(std::span<const StoredRun> runs) {
    const auto number = [](double value) { return fmt::format("{:.6g}", value); };
    Table table{{{"Expected", "firmware", "min", "max", "value", ""}}};
    for (const StoredRun& run : runs) {
        for (const Json& line : list_at(run.summary, "expect")) {
            table.rows.push_back({text_at(line, "metric"), run.label, cell(line, "min", number),
                                  cell(line, "max", number), cell(line, "value", number),
                                  number_at(line, "passed") == 1 ? "ok" : "FAILED"});
        }
    }
    return table.rows.size() == 1 ? Table{} : table;
}

std::string headline(const StoredRun& run) {
    const auto number = [&](const char* key) {
        return static_cast<std::uint64_t>(std::max(0.0, number_at(run.summary, key).value_or(0)));
    };
    const std::string servers = number("topology.servers") == number("topology.gpus")
                                    ? ""
                                    : " in " + counted(number("topology.servers"), "server");
    return fmt::format("{}: {}{}, {}", printable(text_at(run.summary, "name")),
                       counted(number("topology.gpus"), "GPU"), servers,
                       counted(number("topology.switches"), "switch"));
}

}  // namespace pcclab
