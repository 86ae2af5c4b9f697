// The samples behind one line of a result's plots.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "results/series.hpp"

namespace pcclab {

/// One quantity over a run's intervals. When the intervals are doubled, amounts add up and peaks stay peaks.
class SampledSeries {
public:
    enum class Kind : std::uint8_t {
        /// The quantity is sampled as a running total, and shown per second.
        total,
        /// The greatest value of each interval.
        peak,
        /// The value at each interval's end, which may be NaN.
        level,
    };

    SampledSeries() = default;
    explicit SampledSeries(Kind kind) : kind_(kind) {}

    /// A series takes no memory until it has a value that is not blank.
    void sample(std::size_t interval, double value) {
        if (kind_ == Kind::total) value -= std::exchange(total_, value);
        if (kind_ == Kind::level ? std::isnan(value) : value == 0) return;
        values_.resize(interval + 1, blank());
        values_[interval] = static_cast<float>(value);
    }

    /// Joins the intervals in pairs.
    void halve() {
        values_.resize(values_.size() + values_.size() % 2, blank());
        for (std::size_t i = 0; i < values_.size(); i += 2) {
            const float first = values_[i];
            const float second = values_[i + 1];
            values_[i / 2] =
                kind_ == Kind::total
                    ? first + second
                    : (kind_ == Kind::peak || std::isnan(second) ? std::fmax(first, second) : second);
        }
        values_.resize(values_.size() / 2);
    }

    /// The sum serves to rank the series, so that the busiest are shown.
    double sum() const {
        double total = 0;
        for (const float value : values_) total += value;
        return total;
    }

    float most() const { return values_.empty() ? 0 : std::ranges::max(values_); }

    /// `times` are the intervals' ends, and `start` is where the first begins.
    Panel::Line line(std::string name, double scale, Time start, std::span<const Time> times) const {
        Panel::Line result{std::move(name), values_};
        result.values.resize(times.size(), blank());
        for (std::size_t i = 0; i < times.size(); ++i) {
            const double seconds =
                kind_ == Kind::total ? to_seconds(times[i] - (i == 0 ? start : times[i - 1])) : 1;
            result.values[i] = static_cast<float>(result.values[i] * scale / seconds);
        }
        return result;
    }

    void list_state(auto& state) { state(total_, values_); }

private:
    float blank() const { return kind_ == Kind::level ? NAN : 0; }

    Kind kind_ = Kind::total;
    double total_ = 0;
    std::vector<float> values_;
};

}  // namespace pcclab
