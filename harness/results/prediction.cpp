#include "results/prediction.hpp"

#include <fmt/core.h>

#include "results/cells.hpp"
#include "results/figures.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct CongestionSignal {
    const char* metric;
    const char* label;
};
constexpr std::array<CongestionSignal, 3> congestion_signals{
    {{"packets.ecn_marked", "ECN marks"}, {"packets.cnp", "CNPs"}, {"pfc.pauses", "PFC pauses"}}};

/// Describes a job by what two results must share to be of the same job.
std::string job_outline(const Json& job) {
    std::string text = cells::text_at(job, "kind");
    if (job.contains("ranks")) text += " on " + cells::cell(job, "ranks", cells::count) + " ranks";
    for (const Json& size : cells::list_at(job, "sizes"))
        text += ", " + cells::cell(size, "size_bytes", cells::bytes);
    if (!job.contains("ranks") && !job.contains("split_s")) {
        text += " of " + cells::cell(job, "flows.count", cells::count) + " flows";
    }
    return printable(text);
}

std::string job_mismatch(const Json& simulated, const Json& measured) {
    if (simulated.size() != measured.size()) {
        return fmt::format("the simulation has {} and the measurement {}", counted(simulated.size(), "job"),
                           measured.size());
    }
    for (std::size_t job = 0; job < simulated.size(); ++job) {
        if (job_outline(simulated[job]) == job_outline(measured[job])) continue;
        return fmt::format("job {} is {} in the simulation, and {} in the measurement", job,
                           job_outline(simulated[job]), job_outline(measured[job]));
    }
    return {};
}

}  // namespace

std::optional<double> PredictedFigure::error() const {
    if (!simulated || !measured || *measured == 0) return std::nullopt;
    return *simulated / *measured - 1;
}

std::optional<Prediction> Prediction::of(std::span<const StoredRun> runs) {
    if (runs.size() != 2 || runs[0].is_measured() == runs[1].is_measured()) return std::nullopt;
    const Json& simulated = runs[runs[0].is_measured() ? 1 : 0].summary;
    const Json& measured = runs[runs[0].is_measured() ? 0 : 1].summary;
    const auto figure = [&](const std::string& job, const std::string& metric,
                            std::optional<double> size = {}) {
        return PredictedFigure{job, metric, size, number_at(simulated, metric), number_at(measured, metric)};
    };

    const Json& jobs = cells::list_at(measured, "jobs");
    Prediction prediction{job_mismatch(cells::list_at(simulated, "jobs"), jobs)};
    if (!prediction.mismatch.empty()) return prediction;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
        const std::string name = printable(cells::text_at(jobs[job], "name"));
        const std::string path = fmt::format("jobs.{}.", job);
        const Json& sizes = cells::list_at(jobs[job], "sizes");
        for (std::size_t size = 0; size < sizes.size(); ++size) {
            prediction.jobs.push_back(figure(name, fmt::format("{}sizes.{}.time_s", path, size),
                                             number_at(sizes[size], "size_bytes")));
        }
        if (!sizes.empty()) continue;
        // Endless flows last as long as they are told to, so their time predicts nothing.
        const bool is_endless =
            !jobs[job].contains("split_s") && !number_at(simulated, path + "flows.fct_us.max");
        prediction.jobs.push_back(figure(name, path + (is_endless ? "flows.goodput_gbps" : "time_s")));
    }
    for (const CongestionSignal& signal : congestion_signals)
        prediction.signals.push_back(figure("", signal.metric));
    return prediction;
}

Json Prediction::to_json() const {
    Json json{{"mismatch", if_known(!mismatch.empty(), mismatch)},
              {"jobs", Json::array()},
              {"signals", Json::object()}};
    for (const PredictedFigure& figure : jobs) {
        json["jobs"].push_back({{"job", figure.job},
                                {"metric", figure.metric},
                                {"size_bytes", or_null(figure.size_bytes)},
                                {"simulated", or_null(figure.simulated)},
                                {"measured", or_null(figure.measured)},
                                {"error", or_null(figure.error())}});
    }
    for (const PredictedFigure& figure : signals) {
        json["signals"][figure.metric] = {{"simulated", or_null(figure.simulated)},
                                          {"measured", or_null(figure.measured)}};
    }
    return json;
}

Table prediction_table(std::span<const StoredRun> runs) {
    const std::optional<Prediction> prediction = Prediction::of(runs);
    if (!prediction || !prediction->mismatch.empty()) return {};
    Table table{{{"Prediction", "size", "simulated", "measured", "error"}}};
    const auto add = [&](const std::string& label, const PredictedFigure& figure, cells::Formatter format,
                         const char* absent) {
        const std::optional<double> error = figure.error();
        table.rows.push_back({label, figure.size_bytes ? cells::bytes(*figure.size_bytes) : "",
                              figure.simulated ? format(*figure.simulated) : "-",
                              figure.measured ? format(*figure.measured) : absent,
                              error ? fmt::format("{:+.1f}%", 100 * *error) : "-"});
    };
    for (const PredictedFigure& figure : prediction->jobs) {
        add(figure.job, figure, figure.metric.ends_with("time_s") ? cells::seconds : cells::gbps,
            "unfinished");
    }
    for (std::size_t i = 0; i < congestion_signals.size(); ++i) {
        add(congestion_signals[i].label, prediction->signals[i], cells::count, "no counter");
    }
    return table;
}

}  // namespace pcclab
