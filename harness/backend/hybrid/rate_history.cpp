#include "backend/hybrid/rate_history.hpp"

#include "backend/hybrid/error_budget.hpp"
#include "backend/hybrid/line_fit.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_intervals = 24;
constexpr std::size_t least_free_intervals = 4;
/// A rate and a speed are clearly apart if one is this many times the other.
constexpr double clear_margin = 1.1;

void join_in_pairs(std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); i += 2) values[i / 2] = (values[i] + values[i + 1]) / 2;
    values.resize(values.size() / 2);
}

}  // namespace

RateHistory::RateHistory(std::span<const double> cycles, Time interval, bool is_congested)
    : first_interval_(interval), interval_(interval), is_congested_(is_congested) {
    for (const double cycle : cycles) streams_.push_back({cycle});
}

void RateHistory::add(std::span<const Interval> streams) {
    for (std::size_t stream = 0; stream < streams.size(); ++stream) {
        streams_[stream].speeds.push_back(streams[stream].speed);
        streams_[stream].pacing.push_back(streams[stream].pacing);
        streams_[stream].gains.push_back(streams[stream].gain);
        streams_[stream].allowed.push_back(streams[stream].allowed);
        streams_[stream].mean_allowed.push_back(streams[stream].mean_allowed);
    }
    if (streams_[0].speeds.size() < most_intervals) return;
    for (Track& track : streams_) {
        for (auto* values : {&track.speeds, &track.pacing, &track.gains, &track.allowed, &track.mean_allowed})
            join_in_pairs(*values);
    }
    interval_ *= 2;
}

std::size_t RateHistory::free_intervals() const {
    std::size_t least = is_congested_ ? 0 : streams_[0].speeds.size();
    for (const Track& track : streams_) {
        std::size_t count = 0;
        double total = 0;
        double allowed = INFINITY;
        for (std::size_t i = track.speeds.size(); count < least; ++count) {
            total += track.speeds[--i];
            allowed = std::min(allowed, track.allowed[i]);
            if (allowed * static_cast<double>(count + 1) <= clear_margin * total) break;
        }
        least = count;
    }
    return least;
}

bool RateHistory::is_free() const {
    return free_intervals() >= least_free_intervals;
}

std::optional<std::vector<double>> RateHistory::steady_speeds(Time ahead, double tolerance) const {
    constexpr double longest_look_ahead = 32;
    constexpr std::size_t least_intervals = 6;
    const std::size_t count = streams_[0].speeds.size();
    const std::size_t free = free_intervals();
    const bool are_free = free >= least_free_intervals;
    if (count < least_intervals || (!are_free && length() < long_span * first_interval_)) return std::nullopt;
    // The first third may still hold the start.
    const std::size_t first = std::max(count / 3, are_free ? count - free : 0);
    const auto fit = [&](const std::vector<double>& values) {
        return LineFit{std::span{values}.subspan(first)};
    };
    const double steps =
        std::min(to_seconds(ahead) / to_seconds(interval_), longest_look_ahead * static_cast<double>(count));
    // Among many streams, chance alone gives some a slope.
    const double certainty = 3 + std::log(static_cast<double>(streams_.size())) / 2;
    // Once the start is well past, values that wander to and fro are told from those that creep.
    const bool is_early = length() < 4 * long_span * first_interval_;
    const auto drifts = [&](const LineFit& line, double by) {
        return line.drifts(is_early ? certainty : certainty * line.wander, steps, by);
    };
    std::vector<double> means;
    for (const Track& track : streams_) {
        const LineFit speed = fit(track.speeds);
        if (speed.mean <= 0 || speed.deviation > tolerance * speed.mean * std::sqrt(speed.count) ||
            drifts(speed, tolerance) || speed.mean * speed.count * to_seconds(interval_) < track.cycle) {
            return std::nullopt;
        }
        // A stream that delivers more than it may send is only draining a queue. The least of many
        // swinging rates is always low, so it cannot tell that.
        if (fit(track.mean_allowed).mean * clear_margin < speed.mean) return std::nullopt;
        // Connections that run ahead take bandwidth that they will not take once their slots are full.
        if (const LineFit gain = fit(track.gains);
            std::abs(gain.mean) > tolerance * speed.mean + gain.deviation / gain.count)
            return std::nullopt;
        // A free stream's rate may rise as it likes.
        const auto creeps = [&](const LineFit& pacing) {
            return !(are_free && pacing.slope >= 0) && drifts(pacing, ErrorBudget::of_rates * tolerance);
        };
        // Early on, a creep may hide in the scatter of the start, so the latest rates are judged alone too.
        if (creeps(fit(track.pacing)) ||
            (is_early && creeps(LineFit{std::span{track.pacing}.last(least_intervals)})))
            return std::nullopt;
        means.push_back(speed.mean);
    }
    return means;
}

}  // namespace pcclab
