#include "backend/hybrid/rate_history.hpp"

#include "backend/hybrid/line_fit.hpp"

namespace pcclab {
namespace {

constexpr std::size_t least_intervals = 12;

void join_in_pairs(std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); i += 2) values[i / 2] = (values[i] + values[i + 1]) / 2;
    values.resize(values.size() / 2);
}

}  // namespace

void RateHistory::add(std::span<const Interval> streams) {
    for (std::size_t stream = 0; stream < streams.size(); ++stream) {
        streams_[stream].speeds.push_back(streams[stream].speed);
        streams_[stream].pacing.push_back(streams[stream].pacing);
    }
    if (streams_[0].speeds.size() < 2 * least_intervals) return;
    for (Track& track : streams_) {
        join_in_pairs(track.speeds);
        join_in_pairs(track.pacing);
    }
    interval_ *= 2;
}

std::optional<std::vector<double>> RateHistory::steady_speeds(Time ahead) const {
    // The first of these is the standard error of a mean speed, and the others are drifts.
    constexpr double tolerance = 0.025;
    constexpr double speed_drift = 0.02;
    constexpr double pacing_drift = 0.1;
    constexpr double longest_look_ahead = 32;
    const std::size_t count = streams_[0].speeds.size();
    if (count < least_intervals) return std::nullopt;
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
            speed.drifts(certainty, steps, speed_drift) ||
            LineFit{std::span{track.pacing}.subspan(first)}.drifts(certainty, steps, pacing_drift)) {
            return std::nullopt;
        }
        means.push_back(speed.mean);
    }
    return means;
}

}  // namespace pcclab
