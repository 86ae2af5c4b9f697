#include "experiment/runner/experiment_metrics.hpp"

#include "observe/metrics/run_metrics.hpp"

namespace pcclab {

ExperimentMetrics::ExperimentMetrics(std::string name, std::vector<std::string> figures)
    : name_(std::move(name)), figures_(std::move(figures)) {
    figures_.resize(std::min(figures_.size(), most_series_of_a_metric));
}

void ExperimentMetrics::add(const ExperimentRun& run) {
    if (!run.completed()) return;
    for (const std::string& figure : figures_) latest_[figure] = number_at(run.summary, figure).value_or(NAN);
}

std::vector<PrometheusMetric> ExperimentMetrics::current(const RunCounts& counts) const {
    const auto plain = [](const char* name, const char* help, auto value) {
        return PrometheusMetric{name, help, {{{}, static_cast<double>(value)}}};
    };
    std::vector<PrometheusMetric> metrics{
        plain("pcclab_experiment_runs_planned", "The runs that a sweep has, or about how many a tuning will.",
              counts.planned),
        plain("pcclab_experiment_runs_active", "Runs that are under way or queued.", counts.active),
        plain("pcclab_experiment_runs_total", "Runs that have ended, or whose results were there already.",
              counts.ended()),
        plain("pcclab_experiment_runs_reused_total", "Runs whose results were there already.", counts.reused),
        plain("pcclab_experiment_runs_failed_total", "Runs that were refused, faulted, stalled or were lost.",
              counts.failed),
        plain("pcclab_experiment_cpu_seconds_total", "The CPU time of the runs that were made.",
              counts.cpu_s),
        {"pcclab_experiment_latest_figure", "Figures of the summary of the last run to complete."}};
    for (const auto& [figure, value] : latest_)
        metrics.back().samples.push_back({{{"figure", figure}}, value});
    metrics.insert(metrics.end(), extra_.begin(), extra_.end());
    for (PrometheusMetric& metric : metrics) {
        for (PrometheusMetric::Sample& sample : metric.samples)
            sample.labels.emplace_back("experiment", name_);
    }
    return metrics;
}

}  // namespace pcclab
