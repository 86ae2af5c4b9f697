// A flow between two hosts, and a distribution of flow sizes.
#pragma once

#include <vector>

#include "workload/transport.hpp"

namespace pcclab {

/// These limit the flows of one job, and of all of a scenario's jobs together.
inline constexpr std::int64_t max_flows = 4'000'000;
inline constexpr std::int64_t max_flows_in_all = 2 * max_flows;
inline constexpr Bytes largest_transfer = 1'000'000_GB;
/// No input may name a later time than this, which is about a day.
inline constexpr Time latest_time = 100'000s;

/// One entry of a flow job. Its times count from the job's start.
struct Flow {
    /// The size of a flow that never runs out of data. No link carries this much by `latest_time`.
    static constexpr Bytes endless = largest_transfer * 1000;

    HostId from = 0;
    HostId to = 0;
    Bytes size = endless;
    Time start{};
    /// An endless flow stops at this time.
    Time until = never;
    fabric::Priority priority = fabric::default_priority;
    /// HPCC's scripts tell kinds of flow apart by this: 100 is background and 200 incast.
    std::uint16_t port = 100;
};

/// A cumulative distribution of flow sizes, linear between its points.
struct SizeDistribution {
    struct Point {
        double bytes;
        /// The share of flows that are no larger, from 0 to 1.
        double share;
    };

    double mean() const;
    /// Returns the size at a share of the distribution, and at least one byte.
    Bytes at(double share) const;

    std::vector<Point> points;
};

}  // namespace pcclab
