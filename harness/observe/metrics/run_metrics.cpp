#include "observe/metrics/run_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace pcclab {
namespace {

/// Says which metric the lines of a report's panel become.
struct PanelMapping {
    std::string_view panel;
    /// The one line to take. If this is empty, every line is taken, with its name as the value of `label`.
    std::string_view line;
    const char* label;
    const char* name;
    /// The factor from the panel's unit to the metric's. For a counter it gives the increase per second.
    double scale;
    const char* help;
    bool holds_peaks = false;
};

constexpr double gigabits_to_bytes = 1e9 / 8, per_microsecond = 1e6, percent = 0.01;

// "job" is Prometheus's own label, so a scenario's job is a "workload".
constexpr auto mappings = std::to_array<PanelMapping>({
    {"goodput", "", "workload", "pcclab_delivered_bytes_total", gigabits_to_bytes,
     "Payload that a job has delivered."},
    {"flow_rate", "", "flow", "pcclab_flow_rate_bytes_per_second", gigabits_to_bytes,
     "The rate that firmware last set, for the first flows."},
    {"flow_window", "", "flow", "pcclab_flow_window_bytes", 1e3,
     "The window that firmware last set, for the first flows."},
    {"path_load", "", "port", "pcclab_path_sent_bytes_total", gigabits_to_bytes,
     "Bytes on the ports among which one flow chooses."},
    {"flow_goodput", "", "flow", "pcclab_flow_delivered_bytes_total", gigabits_to_bytes,
     "Payload that each of the first flows has delivered."},
    {"queues", "", "port", "pcclab_queue_bytes", 1e3,
     "The deepest egress queues, at their peak since the last sample.", true},
    {"pauses", "", "port", "pcclab_port_paused_seconds_total", percent,
     "How long the most paused ports have been paused."},
    {"signals", "ECN marks", nullptr, "pcclab_ecn_marks_total", per_microsecond,
     "Packets that switches have marked."},
    {"signals", "CNPs", nullptr, "pcclab_cnps_total", per_microsecond, "CNPs that receivers have sent."},
    {"signals", "pause frames", nullptr, "pcclab_pauses_total", per_microsecond,
     "PFC frames that have paused a port."},
    {"signals", "drops", nullptr, "pcclab_drops_total", per_microsecond, "Packets that were lost."},
    {"signals", "trims", nullptr, "pcclab_trims_total", per_microsecond,
     "Packets that switches have trimmed."},
    {"core_load", "busiest NIC", nullptr, "pcclab_core_load_max_ratio", percent,
     "The load on the busiest NIC's cores, at its peak since the last sample.", true},
    {"core_load", "mean of all", nullptr, "pcclab_core_load_mean_ratio", percent,
     "The load on the cores of all NICs."},
    {"events", "handled", nullptr, "pcclab_events_handled_total", per_microsecond,
     "Events that firmware has handled."},
    {"events", "merged while waiting", nullptr, "pcclab_events_merged_total", per_microsecond,
     "Events that were merged into one that waited."},
    {"events", "dropped", nullptr, "pcclab_events_dropped_total", per_microsecond,
     "Events that were lost to a full queue."},
    {"counters", "", "counter", "pcclab_firmware_counts_total", per_microsecond,
     "The firmware's own counters, over all NICs."},
});
constexpr PanelMapping any_other{"",     "",
                                 "line", "pcclab_panel_value",
                                 1,      "A line of any other chart of the report, in that chart's unit."};

const PanelMapping& mapping_of(const Panel& panel, const Panel::Line& line) {
    const auto* found = std::ranges::find_if(mappings, [&](const PanelMapping& mapping) {
        return mapping.panel == panel.id && (mapping.line.empty() || mapping.line == line.name);
    });
    return found != mappings.end() ? *found : any_other;
}

std::vector<double> values_of(const Panel::Line& line, double scale, bool accumulates, Time start,
                              std::span<const Time> times) {
    std::vector<double> values;
    double total = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
        const double value = line.values[i] * scale;
        // A firmware's counter falls when the firmware restarts, and ours must not.
        if (value > 0) total += value * to_seconds(times[i] - (i == 0 ? start : times[i - 1]));
        values.push_back(!accumulates ? value : scale < 1 ? total : std::round(total));
    }
    return values;
}

/// Lines of the same name, as two jobs' may be, are numbered so that they stay separate series.
void add_line(MetricHistory& history, MetricHistory::Line line) {
    if (history.lines.size() == most_series_of_a_metric) return;
    const std::string name = line.labels.back().second;
    for (int copy = 2; std::ranges::count(history.lines, line.labels, &MetricHistory::Line::labels) != 0;
         ++copy) {
        line.labels.back().second = fmt::format("{} ({})", name, copy);
    }
    history.lines.push_back(std::move(line));
}

std::string label_value(std::string_view text) {
    constexpr std::size_t longest = 120;
    return printable(text.substr(0, longest));
}

}  // namespace

std::vector<MetricHistory> metric_histories(const Series& series, Time start, const std::string& run) {
    const Labels common{{"run", label_value(run)}};
    std::vector<MetricHistory> histories{
        {{"pcclab_run_time_seconds_total", "The run's own clock. Divide a counter's rate by this one's."},
         false,
         {{common}}}};
    for (const Time time : series.times) histories[0].lines[0].values.push_back(to_seconds(time - start));
    for (const Panel& panel : series.panels) {
        for (const Panel::Line& line : panel.lines) {
            const PanelMapping& mapping = mapping_of(panel, line);
            auto history = std::ranges::find_if(
                histories, [&](const MetricHistory& known) { return known.metric.name == mapping.name; });
            if (history == histories.end())
                history = histories.insert(history, {{mapping.name, mapping.help}, mapping.holds_peaks});
            Labels labels = common;
            if (&mapping == &any_other) labels.emplace_back("panel", label_value(panel.id));
            if (mapping.label != nullptr) labels.emplace_back(mapping.label, label_value(line.name));
            add_line(*history, {labels, values_of(line, mapping.scale, history->metric.is_counter(), start,
                                                  series.times)});
        }
    }
    return histories;
}

std::vector<PrometheusMetric> LiveMetrics::update(const Series& series, double progress) {
    std::vector<PrometheusMetric> metrics{{"pcclab_run_progress_ratio",
                                           "The share of the run that is done.",
                                           {{{{"run", label_value(run_)}}, progress}}}};
    if (series.times.empty()) return metrics;
    const auto fresh = std::min(std::ranges::upper_bound(series.times, updated_at_) - series.times.begin(),
                                std::ssize(series.times) - 1);
    updated_at_ = series.times.back();
    for (const MetricHistory& history : metric_histories(series, start_, run_)) {
        PrometheusMetric& metric = metrics.emplace_back(history.metric);
        std::map<Labels, double>& served = served_[metric.name];
        for (const auto& [labels, values] : history.lines) {
            if (!served.contains(labels) && served.size() == most_series_of_a_metric) continue;
            double& last = served[labels];
            const double value =
                history.holds_peaks ? *std::max_element(values.begin() + fresh, values.end()) : values.back();
            // A sum may round lower once intervals have merged, and Prometheus takes any fall for a restart.
            last = metric.is_counter() ? std::max(last, value) : value;
            metric.samples.push_back({labels, last});
        }
    }
    return metrics;
}

}  // namespace pcclab
