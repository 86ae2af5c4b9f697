// The statistics that a summary takes of flows.
#pragma once

#include <algorithm>
#include <cassert>
#include <numeric>
#include <optional>
#include <span>

#include "results/run_record.hpp"

namespace pcclab {

/// Returns the value at index floor(fraction x count), of values in rising order.
inline double percentile(std::span<const double> sorted, double fraction) {
    assert(!sorted.empty() && "a percentile needs a value");
    return sorted[std::min(sorted.size() - 1,
                           static_cast<std::size_t>(fraction * static_cast<double>(sorted.size())))];
}

inline double mean(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Jain's index is 1 when all shares are equal, and 1/n when one has everything. There is none if all are 0.
inline std::optional<double> jain_index(std::span<const double> shares) {
    const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
    if (squares == 0) return std::nullopt;
    return std::min(1.0, mean(shares) * mean(shares) * static_cast<double>(shares.size()) / squares);
}

/// Returns the goodput over the time for which the flow was both running and measured, if there was any.
inline std::optional<double> goodput_gbps(const FlowRecord& flow, const RunRecord& record) {
    const Time from = std::max(flow.start, record.measure_from);
    const Time until = flow.finished() ? flow.finish : record.end;
    return from < until ? std::optional{gigabits_per_second(flow.measured, until - from)} : std::nullopt;
}

}  // namespace pcclab
