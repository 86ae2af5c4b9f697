#include "backend/hybrid/repeat_fit.hpp"

#include <algorithm>

#include "backend/hybrid/line_fit.hpp"

namespace pcclab {
namespace {

constexpr std::size_t samples_for_a_trend = 4;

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
    least_share_ = most_share_ = samples_[0]->share;
    for (const auto& sample : samples_) {
        share += sample->share / count;
        speed += sample->speed() / count;
        least_share_ = std::min(least_share_, sample->share);
        most_share_ = std::max(most_share_, sample->share);
    }
    double products = weight_of_proportion * speed / share;
    double squares = weight_of_proportion;
    for (const auto& sample : samples_) {
        products += (sample->share - share) * (sample->speed() - speed);
        squares += (sample->share - share) * (sample->share - share);
    }
    const double slope = std::max(0.0, products / squares);
    line_ = {speed - slope * share, slope, speed / share};
}

std::vector<double> RepeatFit::relative_times() const {
    std::vector<double> times;
    for (const auto& sample : samples_) times.push_back(1 + error_of(*sample));
    return times;
}

bool RepeatFit::is_settled(double tolerance, double runs_left) const {
    // A collective that matters little to its job is not worth the samples that a trend takes.
    constexpr double loose = 0.05;
    constexpr double certainty = 4;
    constexpr double longest_look_ahead = 64;
    constexpr double pacing_tolerance = 0.1;
    if (size() < 2 || spread_ > tolerance * std::sqrt(static_cast<double>(size()))) return false;
    if (size() < samples_for_a_trend) return tolerance >= loose;
    const double ahead = std::min(runs_left, longest_look_ahead);
    std::vector<double> pacing;
    for (const auto& sample : samples_) pacing.push_back(sample->pacing);
    return !LineFit{relative_times()}.drifts(certainty, ahead, tolerance) &&
           !LineFit{pacing}.drifts(certainty, ahead, std::max(tolerance, pacing_tolerance));
}

bool RepeatFit::covers(double share) const {
    constexpr double margin = 1.1;
    return share * margin >= least_share_ && share <= most_share_ * margin;
}

RepeatFit::Draw RepeatFit::draw(Random& random) const {
    const std::shared_ptr<const RepeatSample>& sample =
        samples_[random.below(static_cast<std::uint32_t>(size()))];
    const double factor = sample->speed() / line_.at(sample->share);
    return {sample, {line_.intercept * factor, line_.slope * factor, line_.proportion * factor}};
}

}  // namespace pcclab
