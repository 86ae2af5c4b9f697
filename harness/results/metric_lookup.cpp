#include <algorithm>
#include <nlohmann/json.hpp>

#include "results/metric_table.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

bool path_matches(std::string_view pattern, std::string_view path) {
    const std::vector<std::string> wanted = split(pattern, '.');
    std::vector<std::string> given = split(path, '.');
    // A counter's name may have dots of its own.
    if (wanted.back() == "*" && given.size() > wanted.size()) given.resize(wanted.size());
    return std::ranges::equal(wanted, given, [](const auto& a, const auto& b) { return a == "*" || a == b; });
}

/// Returns where the `flows` table begins in the path of a job's or a group's figure, and otherwise 0.
std::size_t start_of_flows(std::string_view path) {
    const bool is_nested = path_matches("jobs.*.flows.*", path) ||
                           path_matches("firmware.groups.*.flows.*", path) ||
                           path_matches("firmware.rollout.*.flows.*", path);
    return is_nested ? path.find("flows.") : 0;
}

}  // namespace

const SummaryMetric* find_metric(std::string_view path) {
    path.remove_prefix(start_of_flows(path));
    for (const SummaryMetric& metric : summary_metrics()) {
        if (path_matches(metric.path, path)) return &metric;
    }
    return nullptr;
}

void add_measured_metrics(Json& summary, const Scenario& scenario, const RunRecord& record) {
    for (const SummaryMetric& metric : summary_metrics()) {
        if (metric.measure == nullptr) continue;
        Json* place = &summary;
        for (const std::string& key : split(metric.path, '.')) {
            if (key != "*") place = &(*place)[key];
        }
        *place = metric.measure({scenario, record, metric.merge});
    }
}

bool is_lower_bound(const Json& summary, const std::string& path) {
    const SummaryMetric* metric = find_metric(path);
    return metric != nullptr && metric->counts_unfinished &&
           number_at(summary, path.substr(0, start_of_flows(path)) + "flows.unfinished") > 0;
}

}  // namespace pcclab
