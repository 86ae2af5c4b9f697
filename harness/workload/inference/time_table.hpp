// Times that are known at some sizes.
#pragma once

#include <algorithm>
#include <map>

#include "workload/flow.hpp"

namespace pcclab {

/// The times lie on straight lines between the points. They stay level before the first, and follow the last
/// line past the last, if that rises.
struct TimeTable {
    Time at(std::int64_t size) const {
        auto after = points.lower_bound(size);
        if (after == points.begin() || points.size() == 1) return points.begin()->second;
        if (after == points.end() && (--after)->second < std::prev(after)->second) return after->second;
        const auto before = std::prev(after);
        const double slope =
            to_seconds(after->second - before->second) / static_cast<double>(after->first - before->first);
        return after->second + from_seconds(std::min(slope * static_cast<double>(size - after->first),
                                                     to_seconds(latest_time)));
    }

    /// There is at least one point.
    std::map<std::int64_t, Time> points;
};

}  // namespace pcclab
