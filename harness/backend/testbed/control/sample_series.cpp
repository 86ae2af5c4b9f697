#include "backend/testbed/control/sample_series.hpp"

#include <algorithm>

namespace pcclab {
namespace {

struct PanelPlan {
    const char* id;
    const char* title;
    const char* unit;
    /// Converts a level, or a total's increase a second, to `unit`.
    double scale;
    bool is_level = false;
};

/// Panels that the simulator has too keep its ids and units, so that a comparison sets them side by side.
constexpr auto panel_plans = std::to_array<PanelPlan>({
    {"goodput", "Goodput of each job", "Gb/s", 8e-9},
    {"flow_rate", "Rate that the firmware sets, for the first flows", "Gb/s", 1, true},
    {"flow_goodput", "Goodput of the first flows", "Gb/s", 8e-9},
    {"signals", "Congestion signals, in the whole fabric", "per µs", 1e-6},
    {"events", "Firmware events, on all NICs", "per µs", 1e-6},
    {"nic_counters", "The NICs' own counters that moved, summed", "per second", 1},
});

/// Returns the name of the column's line in this panel, or an empty string if it has none there.
std::string line_in(std::string_view panel, const protocol::SampleRows::Column& column) {
    if (panel == column.panel) return column.name;
    if (panel != "signals" || column.panel != "nic_counters") return {};
    const CounterMeaning meaning = counter_meaning(column.name);
    if (meaning == CounterMeaning::mark) return "ECN marks";
    if (meaning == CounterMeaning::cnp_sent) return "CNPs";
    return meaning == CounterMeaning::pause ? "pause frames" : "";
}

void append_rows(protocol::SampleRows& rows, const protocol::SampleRows& more) {
    if (rows.columns.empty()) rows.columns = more.columns;
    if (more.values.size() != more.times.size() * rows.columns.size())
        throw ChannelLost{"sent damaged samples"};
    rows.times.insert(rows.times.end(), more.times.begin(), more.times.end());
    rows.values.insert(rows.values.end(), more.values.begin(), more.values.end());
}

std::vector<float>& values_of_line(Panel& panel, const std::string& name, std::size_t intervals) {
    const auto found = std::ranges::find(panel.lines, name, &Panel::Line::name);
    return (found != panel.lines.end()
                ? *found
                : panel.lines.emplace_back(Panel::Line{name, std::vector<float>(intervals)}))
        .values;
}

}  // namespace

void SampleSeries::add(HostId rank, const protocol::Progress& progress) {
    append_rows(own_[rank], progress.own);
    append_rows(ports_[rank], progress.port);
}

double SampleSeries::value_at(const protocol::SampleRows& rows, std::size_t column, Time time,
                              bool is_level) const {
    const auto next =
        static_cast<std::size_t>(std::ranges::upper_bound(rows.times, time) - rows.times.begin());
    const auto value = [&](std::size_t row) { return rows.values[row * rows.columns.size() + column]; };
    if (is_level) return next == 0 ? NAN : value(next - 1);
    const double before = next == 0 ? 0 : value(next - 1);
    const Time since = next == 0 ? origin_ : rows.times[next - 1];
    if (next == rows.times.size() || time <= since) return before;
    return std::lerp(before, value(next), to_seconds(time - since) / to_seconds(rows.times[next] - since));
}

std::optional<double> SampleSeries::counted(CounterMeaning meaning, Time from) const {
    std::optional<double> total;
    for (const protocol::SampleRows& rows : ports_) {
        for (std::size_t column = 0; column < rows.columns.size(); ++column) {
            if (counter_meaning(rows.columns[column].name) != meaning) continue;
            total = total.value_or(0) + value_at(rows, column, never, false) -
                    value_at(rows, column, from, false);
        }
    }
    return total;
}

Series SampleSeries::series(Time end) const {
    constexpr std::int64_t most_intervals = 200;
    Series series;
    const std::int64_t intervals =
        std::clamp<std::int64_t>((end - origin_) / 50us, end > origin_ ? 1 : 0, most_intervals);
    for (std::int64_t i = 1; i <= intervals; ++i)
        series.times.push_back(end - (end - origin_) / intervals * (intervals - i));

    const auto add_rows = [&](const PanelPlan& plan, const protocol::SampleRows& rows, Panel& panel) {
        for (std::size_t column = 0; column < rows.columns.size(); ++column) {
            const std::string name = line_in(plan.id, rows.columns[column]);
            if (name.empty() || (panel.id == "nic_counters" && value_at(rows, column, never, false) == 0))
                continue;
            std::vector<float>& values = values_of_line(panel, name, series.times.size());
            for (std::size_t i = 0; i < values.size(); ++i) {
                const Time start = i == 0 ? origin_ : series.times[i - 1];
                double value = value_at(rows, column, series.times[i], plan.is_level);
                if (!plan.is_level)
                    value =
                        (value - value_at(rows, column, start, false)) / to_seconds(series.times[i] - start);
                values[i] += static_cast<float>(value * plan.scale);
            }
        }
    };
    for (const PanelPlan& plan : panel_plans) {
        Panel panel{plan.id, plan.title, plan.unit};
        for (const std::vector<protocol::SampleRows>* sources : {&own_, &ports_}) {
            for (const protocol::SampleRows& rows : *sources) add_rows(plan, rows, panel);
        }
        if (!panel.lines.empty()) series.panels.push_back(std::move(panel));
    }
    return series;
}

}  // namespace pcclab
