#include "observe/metrics/metrics_server.hpp"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <cmath>
#include <mutex>
#include <optional>

#include "support/text.hpp"

namespace pcclab {
namespace {

class LatestMetrics final : public prometheus::Collectable {
public:
    std::vector<prometheus::MetricFamily> Collect() const override {
        const std::lock_guard lock{mutex_};
        return families_;
    }
    void replace(std::vector<prometheus::MetricFamily> families) {
        const std::lock_guard lock{mutex_};
        families_ = std::move(families);
    }

private:
    mutable std::mutex mutex_;
    std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

struct MetricsServer::Parts {
    std::shared_ptr<LatestMetrics> latest = std::make_shared<LatestMetrics>();
    std::optional<prometheus::Exposer> exposer;
};

MetricsServer::MetricsServer(ListenAddress address)
    : address_(std::move(address)), parts_(std::make_unique<Parts>()) {
    address_.check();
    try {
        parts_->exposer.emplace(address_.text());
    } catch (const std::runtime_error&) {
        address_.fail_to_bind("--metrics-port");
    }
    parts_->exposer->RegisterCollectable(parts_->latest);
    address_.port = parts_->exposer->GetListeningPorts().at(0);
}

MetricsServer::~MetricsServer() = default;

void MetricsServer::publish(const std::vector<PrometheusMetric>& metrics) {
    using prometheus::MetricType;
    std::vector<prometheus::MetricFamily> families;
    for (const PrometheusMetric& metric : metrics) {
        prometheus::MetricFamily family{metric.name, metric.help,
                                        metric.is_counter() ? MetricType::Counter : MetricType::Gauge};
        for (const PrometheusMetric::Sample& sample : metric.samples) {
            if (!std::isfinite(sample.value)) continue;
            prometheus::ClientMetric& entry = family.metric.emplace_back();
            for (const auto& [name, value] : sample.labels) entry.label.push_back({name, printable(value)});
            entry.counter.value = entry.gauge.value = sample.value;
        }
        if (!family.metric.empty()) families.push_back(std::move(family));
    }
    parts_->latest->replace(std::move(families));
}

}  // namespace pcclab
