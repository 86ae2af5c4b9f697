#include "backend/hybrid/repeat_fit.hpp"

#include <algorithm>

#include "backend/hybrid/error_budget.hpp"

namespace pcclab {
namespace {

constexpr std::size_t samples_for_a_trend = 4;
constexpr double longest_look_ahead = 64;

/// Returns how many values to leave out at the start, by White's marginal standard error rule (MSER).
std::size_t warm_up_of(std::span<const double> values) {
    std::size_t best = 0;
    double least_error = INFINITY;
    double sum = 0;
    double squares = 0;
    for (std::size_t first = values.size(); first-- > 0;) {
        sum += values[first];
        squares += values[first] * values[first];
        const std::size_t kept = values.size() - first;
        const auto count = static_cast<double>(kept);
        const double error = (squares - sum * sum / count) / (count * count);
        if (kept < std::max(first, samples_for_a_trend) || error > least_error) continue;
        least_error = error;
        best = first;
    }
    return best;
}

}  // namespace

RepeatFit::RepeatFit(RepeatSamples samples) : samples_(std::move(samples)) {
    for (const auto figure : {&RepeatSample::pacing, &RepeatSample::cnps}) {
        std::vector<double> values;
        for (const auto& sample : std::span{samples_}.subspan(size() / 4)) values.push_back(*sample.*figure);
        if (values.size() >= samples_for_a_trend) slow_trends_.emplace_back(values);
    }
    fit_line();
    samples_.erase(samples_.begin(),
                   samples_.begin() + static_cast<std::ptrdiff_t>(warm_up_of(relative_times())));
    fit_line();
    double squares = 0;
    for (const double time : relative_times()) squares += (time - 1) * (time - 1);
    const auto freedom = static_cast<double>(samples_.size() - 1);
    spread_ = freedom == 0 ? 0 : std::sqrt(squares / freedom) * (1 + 1 / freedom);
}

/// Where the shares hardly differ, the samples cannot give the slope, and it leans towards proportion.
void RepeatFit::fit_line() {
    constexpr double weight_of_proportion = 0.01;
    const auto count = static_cast<double>(samples_.size());
    double share = 0;
    double speed = 0;
    double most = 1;
    shares_.least = shares_.most = samples_[0]->share;
    for (const auto& sample : samples_) {
        share += sample->share / count;
        speed += sample->speed() / count;
        most = std::max(most, sample->speed());
        shares_.least = std::min(shares_.least, sample->share);
        shares_.most = std::max(shares_.most, sample->share);
    }
    double products = weight_of_proportion * speed / share;
    double squares = weight_of_proportion;
    for (const auto& sample : samples_) {
        products += (sample->share - share) * (sample->speed() - speed);
        squares += (sample->share - share) * (sample->share - share);
    }
    mean_speed_ = speed;
    const double slope = std::max(0.0, products / squares);
    line_ = {speed - slope * share, slope, speed / share, most};
}

std::vector<double> RepeatFit::relative_times() const {
    std::vector<double> times;
    for (const auto& sample : samples_) times.push_back(1 + error_of(*sample));
    return times;
}

/// Times can stay level for dozens of runs while the rates sink towards the point at which they bind. So it
/// is not enough that no creep is seen: the samples must rule it out. Only their later half counts.
bool RepeatFit::has_steady_rates(double runs_left) const {
    constexpr double tolerance = 0.15;
    if (size() < samples_for_a_trend) return false;
    std::vector<double> logarithms;
    for (const auto& sample : std::span{samples_}.last(std::max(samples_for_a_trend, size() / 2)))
        logarithms.push_back(std::log(sample->pacing));
    return LineFit{logarithms}.most_drift(2, std::min(runs_left, longest_look_ahead)) <= tolerance;
}

bool RepeatFit::has_sinking_rates(double tolerance, double runs_left) const {
    constexpr double look_ahead = 8;
    const std::size_t steps = std::max<std::size_t>(1, size() / 2);
    if (steps >= size()) return true;
    const double fall = std::log(samples_[size() - 1 - steps]->pacing / samples_.back()->pacing);
    return fall / static_cast<double>(steps) * std::min(runs_left, look_ahead) / 2 >
           ErrorBudget::of_rates * tolerance;
}

/// A slow creep has level stretches, which the latest samples alone would take for its end.
bool RepeatFit::creeps_slowly(double runs_left) const {
    constexpr double certainty = 3;
    constexpr double tolerance = 0.05;
    return std::ranges::any_of(slow_trends_, [&](const LineFit& trend) {
        return trend.drifts(certainty * trend.wander, std::min(runs_left, longest_look_ahead), tolerance);
    });
}

bool RepeatFit::has_level_time(double tolerance, double runs_left) const {
    constexpr double certainty = 4;
    return knows_mean(tolerance) &&
           (size() < samples_for_a_trend ||
            !LineFit{relative_times()}.drifts(certainty, std::min(runs_left, longest_look_ahead), tolerance));
}

bool RepeatFit::is_settled(double tolerance, double runs_left) const {
    if (!has_level_time(tolerance, runs_left)) return false;
    return tolerance >= ErrorBudget::coarse ? !has_sinking_rates(tolerance, runs_left)
                                            : has_steady_rates(runs_left) && !creeps_slowly(runs_left);
}

bool RepeatFit::covers(double share) const {
    constexpr double margin = 1.1;
    return shares_.covers(share, margin);
}

RepeatFit::Draw RepeatFit::draw(Random& random) const {
    const std::shared_ptr<const RepeatSample>& sample =
        samples_[random.below(static_cast<std::uint32_t>(size()))];
    return {sample, line_.times(sample->speed() / line_.at(sample->share)), shares_};
}

}  // namespace pcclab
