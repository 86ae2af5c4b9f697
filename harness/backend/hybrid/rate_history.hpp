// Tells from the streams' speeds in successive intervals whether they are steady.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "units/units.hpp"

namespace pcclab {

/// When it has many intervals it joins them in pairs. So a sawtooth of any length averages out in the end,
/// and until then it shows as noise or as a drift.
class RateHistory {
public:
    RateHistory(std::size_t streams, Time interval) : interval_(interval), streams_(streams) {}

    /// The next interval is to be this long.
    Time interval() const { return interval_; }
    Time length() const { return interval_ * std::ssize(streams_[0].speeds); }

    struct Interval {
        /// The stream delivered this many bytes a second, and its firmware then allowed it this rate.
        double speed;
        double pacing;
    };
    /// Takes an entry for each stream.
    void add(std::span<const Interval> streams);

    /// Returns the streams' mean speeds, if each is known well and neither it nor the firmware's rate creeps
    /// so as to matter within `ahead`.
    std::optional<std::vector<double>> steady_speeds(Time ahead) const;

private:
    struct Track {
        std::vector<double> speeds;
        std::vector<double> pacing;
    };

    Time interval_;
    std::vector<Track> streams_;
};

}  // namespace pcclab
