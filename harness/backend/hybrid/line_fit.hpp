// A straight line through values that were taken one after another, to tell noise from a drift.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace pcclab {

struct LineFit {
    LineFit() = default;
    /// There must be three values or more.
    explicit LineFit(std::span<const double> values) : count(static_cast<double>(values.size())) {
        for (const double value : values) mean += value / count;
        double squares = 0;
        double position = -(count - 1) / 2;
        for (const double value : values) {
            slope += position++ * (value - mean) / squared_positions();
            squares += (value - mean) * (value - mean);
        }
        double products = 0;
        for (std::size_t i = 1; i < values.size(); ++i) {
            const double line = mean + slope * (static_cast<double>(i) - (count - 1) / 2);
            products += (values[i] - line) * (values[i - 1] - line + slope);
        }
        const double residual = squares - slope * slope * squared_positions();
        const double correlation = residual > 0 ? std::clamp(products / residual, 0.0, 0.9) : 0;
        wander = std::sqrt((1 + correlation) / (1 - correlation));
        deviation = std::sqrt(squares / (count - 1));
        scatter = std::sqrt(std::max(0.0, residual) / (count - 2));
    }

    /// Returns whether the slope is at least `certainty` times its standard error, and would move the mean by
    /// more than `tolerance` of itself over `steps` more values.
    bool drifts(double certainty, double steps, double tolerance) const {
        return std::abs(slope) > certainty * slope_error() &&
               std::abs(slope) * (count + steps) / 2 > tolerance * mean;
    }

    /// Returns how far the mean may move over `steps` more values, if the slope is this many standard errors
    /// steeper than it seems.
    double most_drift(double errors, double steps) const {
        return (std::abs(slope) + errors * slope_error()) * (count + steps) / 2;
    }

    /// These are standard errors, from the scatter about the line.
    double mean_error() const { return scatter / std::sqrt(count); }
    double slope_error() const { return scatter / std::sqrt(squared_positions()); }

    double squared_positions() const { return count * (count * count - 1) / 12; }

    void list_state(auto& state) { state(count, mean, slope, deviation, scatter, wander); }

    double count = 0;
    double mean = 0;
    /// The slope is the change from one value to the next.
    double slope = 0;
    /// These are the standard deviations about the mean, and about the line.
    double deviation = 0;
    double scatter = 0;
    /// Where each value stays near the last, the slope's standard error is this many times what the scatter
    /// says.
    double wander = 1;
};

}  // namespace pcclab
