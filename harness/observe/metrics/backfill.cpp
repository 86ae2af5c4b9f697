#include "observe/metrics/backfill.hpp"

#include <fmt/core.h>

#include "observe/metrics/run_metrics.hpp"
#include "results/data_files.hpp"
#include "results/stored_run.hpp"
#include "system/output_file.hpp"

namespace pcclab {
namespace {

std::string labels_text(const Labels& labels) {
    std::string text;
    for (const auto& [name, value] : labels) {
        text += (text.empty() ? "" : ",") + name + "=\"";
        for (const char c : value) {
            if (c == '"' || c == '\\' || c == '\n') text += '\\';
            text += c == '\n' ? 'n' : c;
        }
        text += '"';
    }
    return text;
}

/// Returns the greatest power of ten that leaves a sample at least each second, as a live scrape would.
double fitting_stretch(std::span<const Time> times) {
    Time longest{1};
    for (std::size_t i = 0; i < times.size(); ++i)
        longest = std::max(longest, times[i] - (i == 0 ? Time{} : times[i - 1]));
    return std::pow(10.0, std::max(0.0, std::floor(1e-9 - std::log10(to_seconds(longest)))));
}

/// `times` count from the run's start. Prometheus cannot tell apart samples that fall in one millisecond, so
/// only their last, or their peak, is written.
std::string openmetrics_text(std::span<const MetricHistory> histories, std::span<const Time> times,
                             const Backfill& axis) {
    std::vector<std::int64_t> milliseconds;
    for (const Time time : times) {
        milliseconds.push_back(
            std::llround(1e3 * (axis.end_s - axis.stretch * to_seconds(times.back() - time))));
    }
    std::string text;
    for (const auto& [metric, holds_peaks, lines] : histories) {
        const std::string family = metric.name.substr(0, metric.name.rfind("_total"));
        text += fmt::format("# TYPE {0} {1}\n# HELP {0} {2}\n", family,
                            metric.is_counter() ? "counter" : "gauge", metric.help);
        for (const auto& [labels, values] : lines) {
            const std::string name = metric.name + '{' + labels_text(labels) + '}';
            double value = NAN;
            for (std::size_t i = 0; i < values.size(); ++i) {
                value = holds_peaks ? std::fmax(value, values[i]) : values[i];
                if (i + 1 < values.size() && milliseconds[i + 1] == milliseconds[i]) continue;
                // Prometheus truncates times, so the added half keeps a sample in its own millisecond.
                if (std::isfinite(value))
                    text += fmt::format("{} {:.12g} {}.{:03}5\n", name, value, milliseconds[i] / 1000,
                                        milliseconds[i] % 1000);
                value = NAN;
            }
        }
    }
    return text + "# EOF\n";
}

}  // namespace

Backfill write_backfill(const BackfillRequest& request) {
    constexpr double latest_end = 1e11;
    const StoredRun run = StoredRun::load(request.result);
    const Series series = series_from_json(run.series);
    if (series.times.empty())
        throw InputError({request.result}, "this run recorded no time series",
                         "export one that ran for longer");
    const double stretch = request.stretch != 0 ? request.stretch : fitting_stretch(series.times);
    Backfill backfill{request.label.empty() ? run.summary.value("name", "") + '-' + run.label : request.label,
                      stretch, request.end_s - stretch * to_seconds(series.times.back()), request.end_s};
    if (!(stretch > 0 && backfill.start_s >= 0 && backfill.end_s < latest_end)) {
        throw InputError({}, "this puts the run outside Unix time",
                         "give --stretch a positive factor, and --end a time in seconds since 1970");
    }
    write_output(request.out,
                 openmetrics_text(metric_histories(series, Time{}, backfill.label), series.times, backfill));
    return backfill;
}

}  // namespace pcclab
