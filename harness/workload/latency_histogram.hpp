// Percentiles of many times, in little memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "units/units.hpp"

namespace pcclab {

/// A histogram of times, good to half a percent, whose memory does not grow with their number.
class LatencyHistogram {
public:
    void add(Time time) {
        ++buckets_[static_cast<int>(std::lround(std::log(static_cast<double>(time.count() + 1)) * per_e))];
        ++count_;
        max_ = std::max(max_, time);
    }

    void merge(const LatencyHistogram& other) {
        for (const auto& [bucket, count] : other.buckets_) buckets_[bucket] += count;
        count_ += other.count_;
        max_ = std::max(max_, other.max_);
    }

    std::uint64_t count() const { return count_; }
    bool empty() const { return count_ == 0; }
    Time max() const { return max_; }

    /// Returns the value at index floor(fraction x count) in rising order.
    Time percentile(double fraction) const {
        auto skip = static_cast<std::uint64_t>(fraction * static_cast<double>(count_));
        for (const auto& [bucket, count] : buckets_) {
            if (skip < count) return std::min(max_, Time{std::llround(std::exp(bucket / per_e)) - 1});
            skip -= count;
        }
        return max_;
    }

    void list_state(auto& state) { state(buckets_, count_, max_); }

private:
    /// There are this many buckets to a factor of e.
    static constexpr double per_e = 100;

    std::map<int, std::uint64_t> buckets_;
    std::uint64_t count_ = 0;
    Time max_{};
};

}  // namespace pcclab
