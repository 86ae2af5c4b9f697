// What the metrics server is given to serve.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace pcclab {

using Labels = std::vector<std::pair<std::string, std::string>>;

/// A Prometheus metric at one moment. It is a counter if its name ends in "_total", and otherwise a gauge.
struct PrometheusMetric {
    struct Sample {
        Labels labels;
        double value;
    };

    bool is_counter() const { return name.ends_with("_total"); }

    std::string name;
    std::string help;
    std::vector<Sample> samples;
};

}  // namespace pcclab
