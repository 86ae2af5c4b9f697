// The table of metrics: each number of a summary, with its unit, which way is better, and how two parts
// merge.
#pragma once

#include <span>

#include "results/cells.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// A unit is known by how its figures are printed.
using MetricUnit = cells::Formatter;

enum class Better : std::uint8_t { lower, higher, neither };

/// How the figures of two parts of a run, such as two jobs or two ports, give the figure of both. A mean or
/// a percentile must be worked out again from the parts' records.
enum class Merge : std::uint8_t { sum, max, recompute };

/// The run that a metric is measured from.
struct MetricSource {
    /// Merges a member of every port's record, in the way that the metric's row says.
    template <class T>
    T over_ports(T PortRecord::*member) const {
        T whole{};
        for (const PortRecord& port : record.ports)
            whole = merge == Merge::max ? std::max(whole, port.*member) : whole + port.*member;
        return whole;
    }

    const Scenario& scenario;
    const RunRecord& record;
    Merge merge;
};

struct SummaryMetric {
    /// A `*` in the path stands for one index or name, and at the end for all that follows. The rows of
    /// `flows` also serve each job's and each firmware group's.
    std::string_view path;
    MetricUnit unit;
    Better better;
    Merge merge;
    /// A metric with a label has a row in the printed table.
    std::string_view label;
    /// Returns the figure, or null if there is nothing to measure. A row has no such function if a job, a
    /// back end or the statistics of flows and queues write its figure.
    Json (*measure)(const MetricSource&) = nullptr;
    /// The printed table leaves the row out while it is 0.
    bool is_rare = false;
    /// A difference below this is too small to call better or worse.
    double negligible = 0;
    /// Flows that the run's end cut off count in it with their age, so that it can be a lower bound.
    bool counts_unfinished = false;
};

std::span<const SummaryMetric> summary_metrics();

/// Returns the row for a path such as "jobs.0.flows.fct_us.p99", or null.
const SummaryMetric* find_metric(std::string_view path);

/// Writes the figure of each row that has a `measure`.
void add_measured_metrics(Json& summary, const Scenario& scenario, const RunRecord& record);

/// Returns whether the true figure is higher than the summary's, because flows were cut off.
bool is_lower_bound(const Json& summary, const std::string& path);

}  // namespace pcclab
