#include "results/data_files.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "formats/text/csv.hpp"
#include "results/causes.hpp"
#include "results/statistics.hpp"
#include "results/summary.hpp"
#include "scenario/selection.hpp"

namespace pcclab {
namespace {

/// Four significant digits keep the file small. NaN becomes null.
Json rounded(double value) {
    if (!std::isfinite(value)) return nullptr;
    if (value == 0) return 0;
    if (std::abs(value) >= 1000) return std::llround(value);
    double scale = 10;
    while (std::abs(value) * scale < 1000 && scale < 1e12) scale *= 10;
    return std::round(value * scale) / scale;
}

Json completion_curve(const RunRecord& record) {
    constexpr std::size_t most_points = 200;
    std::vector<double> times;
    for (const FlowRecord& flow : record.flows) {
        if (flow.timed()) times.push_back(to_microseconds(flow.completion_time(record.end)));
    }
    std::ranges::sort(times);
    Json points = Json::array();
    const std::size_t count = std::min(times.size(), most_points);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t index = count == 1 ? 0 : i * (times.size() - 1) / (count - 1);
        points.push_back({rounded(times[index]), rounded(100.0 * static_cast<double>(index + 1) /
                                                         static_cast<double>(times.size()))});
    }
    return points;
}

/// As HPCC's papers plot it: twenty groups of equally many flows, each shown at its largest size.
Json slowdown_curve(const RunRecord& record) {
    constexpr std::size_t groups = 20;
    std::vector<std::pair<Bytes, double>> flows;
    for (const FlowRecord& flow : record.flows) {
        if (flow.timed()) flows.emplace_back(flow.size, flow.slowdown(record.end));
    }
    std::ranges::sort(flows);
    Json points = Json::array();
    std::vector<double> group;
    for (std::size_t i = 0; i < flows.size(); ++i) {
        group.push_back(flows[i].second);
        const bool is_last = i + 1 == flows.size();
        if (!is_last && (group.size() * groups < flows.size() || flows[i + 1].first == flows[i].first)) {
            continue;
        }
        std::ranges::sort(group);
        points.push_back(
            {flows[i].first.count(), rounded(percentile(group, 0.5)), rounded(percentile(group, 0.99))});
        group.clear();
    }
    return points;
}

/// With the graph, so that a page can draw it.
Json link_map(const Scenario& scenario, const LinkMap& map) {
    if (map.frames.empty()) return nullptr;
    const fabric::Topology& topology = scenario.topology();
    Json json{{"hosts", topology.hosts},
              {"ids", Json::array()},
              {"tiers", Json::array()},
              {"links", Json::array()}};
    for (fabric::NodeId node = 0; node < topology.nodes(); ++node) {
        json["ids"].push_back(topology.id_of(node));
        json["tiers"].push_back(topology.is_switch(node) ? scenario.wiring->tier(node) : 0);
    }
    for (const fabric::Link& link : topology.links) json["links"].push_back({link.a, link.b});
    for (const LinkMap::Frame& frame : map.frames) {
        json["frames"].push_back({{"time_us", to_microseconds(frame.end - scenario.origin())},
                                  {"load", frame.load},
                                  {"paused", frame.paused}});
    }
    return json;
}

}  // namespace

void write_flows_csv(const Scenario& scenario, const RunRecord& record, const PartSink& sink) {
    const auto cell = [](bool known, double value) {
        return known ? fmt::format("{:.3f}", value) : std::string{};
    };
    const Time origin = scenario.origin();
    std::vector<std::string> port_names;
    for (fabric::PortId port = 0; port < scenario.wiring->ports(); ++port)
        port_names.push_back(short_name_of(port, *scenario.wiring));
    sink(
        "job,id,qp,src,dst,size_bytes,delivered_bytes,start_us,fct_us,ideal_fct_us,slowdown,goodput_gbps,tag,"
        "path\n");
    for (const FlowRecord& flow : record.flows) {
        const bool completed = flow.timed() && flow.finished();
        const std::optional<double> goodput = goodput_gbps(flow, record);
        std::string text = fmt::format(
            "{},{},{},{},{},{},{},{},{},{},{},{},{},", csv_text(scenario.jobs[flow.job]->header().name),
            flow.id, flow.qp, flow.from, flow.to,
            flow.size == Flow::endless ? "" : std::to_string(flow.size.count()), flow.delivered.count(),
            cell(flow.start != never, to_microseconds(flow.start - origin)),
            cell(completed, to_microseconds(flow.completion_time(record.end))),
            cell(flow.timed(), to_microseconds(flow.ideal)), cell(completed, flow.slowdown(record.end)),
            cell(goodput.has_value(), goodput.value_or(0)), flow.tag ? tag_text(*flow.tag) : "");
        for (const fabric::PortId port : flow.path) text.append(port_names[port]) += ' ';
        if (!flow.path.empty()) text.pop_back();
        sink(text += '\n');
    }
}

std::string pauses_csv(const Scenario& scenario, const RunRecord& record) {
    struct Pause {
        auto operator<=>(const Pause&) const = default;

        Time start;
        fabric::PortId port;
        Time end = never;
    };
    std::vector<Pause> pauses;
    for (fabric::PortId port = 0; port < record.ports.size(); ++port) {
        bool is_paused = false;
        for (const auto& [time, paused] : record.ports[port].pause_log) {
            if (std::exchange(is_paused, paused)) pauses.back().end = time;
            if (paused) pauses.push_back({time, port});
        }
    }
    if (pauses.empty()) return {};
    std::ranges::sort(pauses);
    const fabric::Wiring& wiring = *scenario.wiring;
    const auto cell = [origin = scenario.origin()](Time time) {
        return time == never ? "" : fmt::format("{:.3f}", to_microseconds(time - origin));
    };
    std::string text = "port,paused_by,start_us,end_us\n";
    for (const auto& [start, port, end] : pauses) {
        text += fmt::format("{},{},{},{}\n", wiring.name_of(port), wiring.name_of(wiring.peer(port)),
                            cell(start), cell(end));
    }
    return text;
}

Json series_json(const Scenario& scenario, const RunRecord& record) {
    Json times = Json::array();
    for (const Time time : record.series.times) times.push_back(to_microseconds(time - scenario.origin()));
    Json panels = Json::array();
    for (const Panel& panel : record.series.panels) {
        Json lines = Json::array();
        for (const Panel::Line& line : panel.lines) {
            Json::array_t values;
            values.reserve(line.values.size());
            for (const float value : line.values) values.push_back(rounded(value));
            lines.push_back({{"name", line.name}, {"values", std::move(values)}});
        }
        panels.push_back(
            {{"id", panel.id}, {"title", panel.title}, {"unit", panel.unit}, {"lines", std::move(lines)}});
    }
    return {{"format", result_format},
            {"time_us", std::move(times)},
            {"panels", std::move(panels)},
            {"fabric", link_map(scenario, record.series.links)},
            {"completion", completion_curve(record)},
            {"slowdown_by_size", slowdown_curve(record)},
            {"explanations", explanations_json(scenario, record)}};
}

Series series_from_json(const Json& json) {
    Series series;
    for (const Json& time : json.at("time_us"))
        series.times.push_back(from_seconds(time.get<double>() / 1e6));
    for (const Json& stored : json.at("panels")) {
        Panel& panel =
            series.panels.emplace_back(Panel{stored.at("id"), stored.at("title"), stored.at("unit")});
        for (const Json& line : stored.at("lines")) {
            std::vector<float>& values = panel.lines.emplace_back(Panel::Line{line.at("name")}).values;
            for (const Json& value : line.at("values"))
                values.push_back(value.is_null() ? NAN : value.get<float>());
            values.resize(series.times.size(), NAN);
        }
    }
    return series;
}

}  // namespace pcclab
