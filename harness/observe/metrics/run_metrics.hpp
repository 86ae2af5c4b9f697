// A run's time series as Prometheus metrics. They are made from its panels, so every back end has them, and a
// live run and a backfilled one have the same.
#pragma once

#include <map>
#include <span>

#include "observe/metrics/metric.hpp"
#include "results/series.hpp"

namespace pcclab {

/// A metric has at most this many series, however long the run and large the fabric.
inline constexpr std::size_t most_series_of_a_metric = 64;

/// The values of one metric over a whole run.
struct MetricHistory {
    struct Line {
        Labels labels;
        /// The value at the end of each interval, or NaN where there is none.
        std::vector<double> values;
    };

    /// The metric's name and help text. Its samples are left empty.
    PrometheusMetric metric;
    /// Each value is the greatest of its interval.
    bool holds_peaks = false;
    std::vector<Line> lines;
};

/// `start` is where the first interval begins. Each line gets the label run="`run`".
std::vector<MetricHistory> metric_histories(const Series& series, Time start, const std::string& run);

/// Turns the growing series of a live run into its metrics of the moment.
class LiveMetrics {
public:
    LiveMetrics(std::string run, Time start) : run_(std::move(run)), start_(start) {}

    /// `progress` is the share of the run that is done. A peak is the greatest since the last call.
    std::vector<PrometheusMetric> update(const Series& series, double progress);

private:
    std::string run_;
    Time start_;
    Time updated_at_{};
    /// The last value of every series that was ever served, by metric.
    std::map<std::string, std::map<Labels, double>> served_;
};

}  // namespace pcclab
