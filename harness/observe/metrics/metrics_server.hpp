// The HTTP endpoint that Prometheus scrapes.
#pragma once

#include <memory>

#include "observe/metrics/metric.hpp"
#include "system/listening.hpp"

namespace pcclab {

/// Answers Prometheus, from a thread of its own, with whatever was last published. It knows nothing of what
/// is measured.
class MetricsServer {
public:
    /// Throws InputError if it cannot listen there.
    explicit MetricsServer(ListenAddress address);
    MetricsServer(MetricsServer&&) = delete;
    ~MetricsServer();

    std::string url() const { return "http://" + address_.text() + "/metrics"; }
    /// Replaces all that is served. Samples that are not finite are left out.
    void publish(const std::vector<PrometheusMetric>& metrics);

private:
    struct Parts;

    ListenAddress address_;
    std::unique_ptr<Parts> parts_;
};

}  // namespace pcclab
