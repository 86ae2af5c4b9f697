// The leading candidate of a tuning that is under way, as Prometheus metrics.
#pragma once

#include "experiment/tune/tuner.hpp"
#include "observe/metrics/metric.hpp"

namespace pcclab {

std::vector<PrometheusMetric> leader_metrics(const TunePlan& plan, const Score& start,
                                             const Candidate& leader);

}  // namespace pcclab
