#include "backend/hybrid/rate_history.hpp"

#include "backend/hybrid/line_fit.hpp"
#include "backend/hybrid/stake.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_intervals = 24;

void join_in_pairs(std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); i += 2) values[i / 2] = (values[i] + values[i + 1]) / 2;
    values.resize(values.size() / 2);
}

}  // namespace

RateHistory::RateHistory(std::span<const double> cycles, Time interval, bool is_congested)
    : interval_(interval), is_congested_(is_congested) {
    for (const double cycle : cycles) streams_.push_back({cycle});
}

void RateHistory::add(std::span<const Interval> streams) {
    for (std::size_t stream = 0; stream < streams.size(); ++stream) {
        streams_[stream].speeds.push_back(streams[stream].speed);
        streams_[stream].pacing.push_back(streams[stream].pacing);
        streams_[stream].gains.push_back(streams[stream].gain);
        streams_[stream].allowed.push_back(streams[stream].allowed);
    }
    if (streams_[0].speeds.size() < most_intervals) return;
    for (Track& track : streams_) {
        join_in_pairs(track.speeds);
        join_in_pairs(track.pacing);
        join_in_pairs(track.gains);
        join_in_pairs(track.allowed);
    }
    interval_ *= 2;
}

std::optional<std::vector<double>> RateHistory::steady_speeds(Time ahead, double tolerance) const {
    constexpr double clear_margin = 1.1;
    constexpr double longest_look_ahead = 32;
    const std::size_t count = streams_[0].speeds.size();
    if (count < (is_congested_ ? most_intervals / 2 : most_intervals / 4)) return std::nullopt;
    // The first third may still hold the start.
    const std::size_t first = count / 3;
    const double steps =
        std::min(to_seconds(ahead) / to_seconds(interval_), longest_look_ahead * static_cast<double>(count));
    // Among many streams, chance alone gives some a slope.
    const double certainty = 3 + std::log(static_cast<double>(streams_.size())) / 2;
    std::vector<double> means;
    for (const Track& track : streams_) {
        const LineFit speed{std::span{track.speeds}.subspan(first)};
        if (speed.mean <= 0 || speed.deviation > tolerance * speed.mean * std::sqrt(speed.count) ||
            speed.drifts(certainty, steps, tolerance) ||
            speed.mean * speed.count * to_seconds(interval_) < track.cycle) {
            return std::nullopt;
        }
        // A stream that delivers more than it may send is only draining a queue.
        if (LineFit{std::span{track.allowed}.subspan(first)}.mean * clear_margin < speed.mean)
            return std::nullopt;
        // With no congestion, a rate that is well above the speed and rising changes nothing.
        const LineFit pacing{std::span{track.pacing}.subspan(first)};
        const bool is_free =
            !is_congested_ && pacing.slope >= 0 && track.allowed.back() > clear_margin * speed.mean;
        if (!is_free && pacing.drifts(certainty, steps, Stake::of_rates * tolerance)) return std::nullopt;
        // Connections that run ahead take bandwidth that they will not take once their slots are full.
        if (const LineFit gain{std::span{track.gains}.subspan(first)};
            std::abs(gain.mean) > tolerance * speed.mean + gain.deviation / gain.count)
            return std::nullopt;
        means.push_back(speed.mean);
    }
    return means;
}

}  // namespace pcclab
