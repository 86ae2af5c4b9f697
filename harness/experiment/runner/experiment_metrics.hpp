// The progress of a sweep, a tuning or a search, as Prometheus metrics.
#pragma once

#include <map>

#include "experiment/runner/experiment.hpp"
#include "observe/metrics/metric.hpp"

namespace pcclab {

class ExperimentMetrics {
public:
    /// Every sample gets the label experiment=`name`. `figures` are the paths of the summary to serve.
    ExperimentMetrics(std::string name, std::vector<std::string> figures);

    /// Takes the figures of a run that has ended, if it completed.
    void add(const ExperimentRun& run);
    /// Sets the metrics that only this kind of experiment has.
    void set_extra(std::vector<PrometheusMetric> metrics) { extra_ = std::move(metrics); }
    std::vector<PrometheusMetric> current(const RunCounts& counts) const;

private:
    std::string name_;
    std::vector<std::string> figures_;
    std::map<std::string, double> latest_;
    std::vector<PrometheusMetric> extra_;
};

}  // namespace pcclab
