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
    /// Firmware may hold a rate level between the ticks of a timer. So streams that it governs are watched
    /// for this many of the first intervals at least.
    static constexpr int long_span = 48;

    RateHistory() = default;
    /// Each stream has a cycle, which is the bytes that must be measured at least.
    RateHistory(std::span<const double> cycles, Time interval, bool is_congested);

    /// The next interval is to be this long.
    Time interval() const { return interval_; }
    Time length() const { return interval_ * std::ssize(streams_[0].speeds); }

    struct Interval {
        /// The stream delivered this many bytes a second, and its firmware then allowed it this rate.
        double speed;
        double pacing;
        /// Its other connections gained this many bytes a second on the slowest.
        double gain;
        /// These two are as in Streams::Reading.
        double allowed;
        double mean_allowed;
    };
    /// Takes an entry for each stream.
    void add(std::span<const Interval> streams);

    /// Returns whether neither congestion nor the firmware has lately held any stream back. Such streams have
    /// little to settle, and are judged sooner.
    bool is_free() const;
    /// Returns the streams' mean speeds, if each is known to `tolerance` and neither it nor the firmware's
    /// rate creeps so as to matter within `ahead`.
    std::optional<std::vector<double>> steady_speeds(Time ahead, double tolerance) const;

    void list_state(auto& state) { state(first_interval_, interval_, is_congested_, streams_); }

private:
    struct Track {
        double cycle;
        std::vector<double> speeds;
        std::vector<double> pacing;
        std::vector<double> gains;
        std::vector<double> allowed;
        std::vector<double> mean_allowed;
    };

    /// Counts the latest intervals in which the streams were free.
    std::size_t free_intervals() const;

    Time first_interval_{};
    Time interval_{};
    bool is_congested_ = false;
    std::vector<Track> streams_;
};

}  // namespace pcclab
