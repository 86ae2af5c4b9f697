#include "backend/hybrid/transient.hpp"

#include <bit>
#include <numbers>

namespace pcclab {
namespace {

/// The firmware's rates and the counters may be out by this share.
constexpr double tolerance_of_counters = 0.25;

/// These bound the difference of two means, as a share of the greater.
struct Difference {
    double least = 0;
    double most = 0;
};

Difference difference_of(const LineFit& one, const LineFit& other) {
    constexpr double certainty = 2;
    const double greater = std::max(one.mean, other.mean);
    if (greater == 0) return {};
    const double seen = std::abs(one.mean - other.mean);
    const double error = certainty * std::hypot(one.mean_error(), other.mean_error());
    return {(seen - error) / greater, (seen + error) / greater};
}

double median_of(std::vector<double> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

}  // namespace

void Transient::add(const Figures& sample) {
    constexpr std::size_t most_latest = 32;
    if (latest_times_.size() == most_latest) latest_times_.erase(latest_times_.begin());
    latest_times_.push_back(sample[time]);
    for (std::size_t figure = 0; figure < figure_count; ++figure) open_sums_[figure] += sample[figure];
    if (++open_samples_ < std::bit_floor(samples_) / batches_in_octave) return;
    Figures& means = batches_.emplace_back();
    for (std::size_t figure = 0; figure < figure_count; ++figure) {
        means[figure] = open_sums_[figure] / static_cast<double>(open_samples_);
        totals_[figure] += open_sums_[figure];
    }
    samples_ += open_samples_;
    open_samples_ = 0;
    open_sums_ = {};
}

std::vector<double> Transient::means_of(Figure figure, std::size_t end, std::size_t octaves) const {
    std::vector<double> means;
    for (const Figures& batch :
         std::span{batches_}.first(end).last(std::min(end, octaves * batches_in_octave)))
        means.push_back(batch[figure]);
    return means;
}

double Transient::error_if_level(Figure figure, double slope, double runs_left) const {
    // This is the integral, over the runs that are left, of the octaves by which each is older than now.
    const double run_octaves =
        (age() + runs_left) * std::log2(1 + runs_left / age()) - runs_left / std::numbers::ln2;
    const double total = totals_[figure] + batches_.back()[figure] * runs_left;
    return total == 0 ? 0 : std::abs(slope) * batches_in_octave * run_octaves / total;
}

/// Rates that fall by a fixed step are not slowed by the age, however small the step is.
bool Transient::has_sinking_rates(double runs_left) const {
    constexpr std::size_t least_batches = 4;
    constexpr double certainty = 5;
    if (batches_.size() < least_batches) return false;
    const LineFit rates = fit_of(pacing, batches_.size(), 1);
    const double runs_in_batch = std::max(1.0, age() / 2 / batches_in_octave);
    return rates.slope < 0 && rates.drifts(certainty, runs_left / runs_in_batch, tolerance_of_counters);
}

/// The rates lead the other figures, and have level stretches on their way. So a creep of theirs must be
/// ruled out, and over a longer span. That of another figure counts only if it is seen.
bool Transient::creeps(double tolerance, double runs_left) const {
    constexpr double to_rule_out = 2;
    constexpr double to_be_seen = 3;
    if (has_sinking_rates(runs_left)) return true;
    if (!is_long()) return false;
    const auto is_seen = [&](Figure figure, double allowed) {
        const LineFit fit = fit_of(figure, batches_.size(), 1);
        return std::abs(fit.slope) > to_be_seen * fit.slope_error() &&
               error_if_level(figure, fit.slope, runs_left) > allowed;
    };
    const LineFit rates = fit_of(pacing, batches_.size(), 2);
    return error_if_level(pacing, std::abs(rates.slope) + to_rule_out * rates.slope_error(), runs_left) >
               tolerance_of_counters ||
           is_seen(time, tolerance) || is_seen(cnps, tolerance_of_counters) ||
           is_seen(queue_area, tolerance_of_counters);
}

/// Only the first quarter of the samples may be warm-up.
bool Transient::wanders(double tolerance, double runs_left) const {
    if (!is_long()) return false;
    const LineFit times = fit_of(time, batches_.size(), 2);
    return times.wander * times.mean_error() * runs_left / (age() + runs_left) > tolerance * times.mean;
}

bool Transient::was_like(const Transient& younger) const {
    const std::size_t end = younger.batches_.size();
    return std::ranges::none_of(std::array{pacing, cnps, queue_area}, [&](Figure figure) {
        return difference_of(fit_of(figure, end, 1), younger.fit_of(figure, end, 1)).least >
               tolerance_of_counters;
    });
}

bool Transient::has_kept_time_from(std::size_t batches, double tolerance) const {
    // A change of the tolerance must not be seen, and one of this many times that must be ruled out.
    constexpr double to_rule_out = 4;
    const LineFit latest = fit_of(time, batches_.size(), 1);
    const std::size_t first = std::min(batches, batches_.size() - batches_in_octave);
    for (std::size_t end = first; end < batches_.size(); end += batches_in_octave / 2) {
        const Difference change = difference_of(fit_of(time, end, 1), latest);
        if (change.least > tolerance || change.most > to_rule_out * tolerance) return false;
    }
    return true;
}

bool Transient::has_kept_counters_since(const Transient& younger) const {
    return std::ranges::all_of(std::array{cnps, queue_area}, [&](Figure figure) {
        const double then = median_of(means_of(figure, younger.batches_.size(), 1));
        const double now = median_of(means_of(figure, batches_.size(), 1));
        return std::abs(now - then) <= tolerance_of_counters * std::max(now, then);
    });
}

double Transient::time_factor_since(const Transient& younger) const {
    return median_of(latest_times_) / median_of(means_of(time, younger.batches_.size(), 1));
}

double Transient::octaves_ahead_of(const Transient& younger) const {
    return (static_cast<double>(batches_.size()) - static_cast<double>(younger.batches_.size())) /
           batches_in_octave;
}

}  // namespace pcclab
