// Statistics of an egress queue's depth.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "units/units.hpp"

namespace pcclab::fabric {

/// Follows the depth over time. The mean and the maximum are exact. Percentiles come from the depth every 262
/// ns, in buckets that are good to 0.8% (8 bytes, below 1 KiB).
class QueueMeter {
public:
    Bytes depth() const { return depth_; }

    void change(Time now, Bytes by) {
        area_ += static_cast<double>(depth_.count()) * static_cast<double>((now - changed_at_).count());
        if (const std::int64_t ticks = tick_of(now) - tick_of(changed_at_); ticks != 0) count(ticks);
        changed_at_ = now;
        depth_ += by;
        peak_ = std::max(peak_, depth_);
    }

    /// Returns the greatest depth since the last call.
    Bytes take_peak() {
        max_ = std::max(max_, peak_);
        return std::exchange(peak_, depth_);
    }

    /// Forgets everything before `now`.
    void restart(Time now);

    /// These cover the time from the last restart to `end`.
    double mean(Time end) const;
    Bytes max() const { return std::max(max_, peak_); }
    Bytes percentile(double fraction, Time end) const;

    /// Returns the integral of the depth up to `end`, in bytes times picoseconds.
    double area(Time end) const;
    /// Returns the ticks that were spent at each depth other than 0, by bucket.
    std::span<const std::uint64_t> ticks() const { return buckets_; }
    /// Counts time in which the queue was empty as time with this area and these ticks.
    void add(double area, std::span<const double> ticks);

    void list_state(auto& state) { state(depth_, changed_at_, area_, peak_, buckets_, max_, start_); }

private:
    static std::int64_t tick_of(Time time) { return time.count() >> 18; }
    void count(std::int64_t ticks);

    Bytes depth_;
    Time changed_at_{};
    double area_ = 0;
    Bytes peak_;
    /// Counts the ticks that were spent at each depth other than 0.
    std::vector<std::uint64_t> buckets_;
    Bytes max_;
    Time start_{};
};

}  // namespace pcclab::fabric
