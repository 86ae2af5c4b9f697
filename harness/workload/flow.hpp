#pragma once

#include <vector>

#include "workload/transport.hpp"

namespace pcclab {

inline constexpr std::int64_t max_flows = 4'000'000;
inline constexpr Bytes largest_transfer = 1'000'000_GB;
/// No input may name a later time: about a day.
inline constexpr Time latest_time = 100'000s;

/// One entry of a flow job. Its times count from the job's start.
struct Flow {
    /// More than any link carries by `latest_time`.
    static constexpr Bytes endless = largest_transfer * 1000;

    HostId from = 0;
    HostId to = 0;
    Bytes size = endless;
    Time start{};
    /// When an endless flow stops.
    Time until = never;
    fabric::Priority priority = fabric::default_priority;
    /// HPCC's scripts tell kinds of flow apart by this: 100 is background and 200 incast.
    std::uint16_t port = 100;
};

/// A cumulative distribution of flow sizes, linear between its points.
struct SizeDistribution {
    struct Point {
        double bytes;
        /// From 0 to 1.
        double share;
    };

    double mean() const;
    /// At least one byte.
    Bytes at(double share) const;

    std::vector<Point> points;
};

}  // namespace pcclab
