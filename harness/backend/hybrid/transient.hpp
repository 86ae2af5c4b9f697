// How a collective's runs change as its firmware ages, over any number of runs.
//
// Some firmware takes a thousand runs to come to rest, and moves less from one to the next than their noise.
// Such a creep shows on a logarithmic scale. So the samples are kept as the means of batches, of which there
// are eight to each doubling of the age.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backend/hybrid/line_fit.hpp"

namespace pcclab {

class Transient {
public:
    /// These are as in a RepeatSample. The time is that at a whole share of the links.
    enum Figure : std::uint8_t { time, pacing, cnps, queue_area, figure_count };
    using Figures = std::array<double, figure_count>;

    void add(const Figures& sample);

    /// Returns how many samples it has had.
    double age() const { return static_cast<double>(samples_ + open_samples_); }
    /// Returns whether it has two octaves of batches.
    bool is_long() const { return batches_.size() >= 2 * batches_in_octave; }
    /// Returns whether a figure is moving so as to change its total over the whole job. For the time, that is
    /// by `tolerance`.
    bool creeps(double tolerance, double runs_left) const;
    /// Returns whether the time has had excursions that leave its mean unknown to about `tolerance`, however
    /// calm the latest samples are.
    bool wanders(double tolerance, double runs_left) const;
    /// Returns whether the time has stayed the same, to `tolerance`, ever since the transient became long.
    bool has_always_kept_time(double tolerance) const {
        return has_kept_time_from(2 * batches_in_octave, tolerance);
    }

    // These compare with a collective that is no older. Both are long.

    /// Returns whether this one had about the same rates, CNPs and queues at the other's age.
    bool was_like(const Transient& younger) const;
    /// Returns whether this one's time has stayed the same, to `tolerance`, since the other's age, and for at
    /// least a doubling of its own.
    bool has_kept_time_since(const Transient& younger, double tolerance) const {
        return has_kept_time_from(younger.batches_.size(), tolerance);
    }
    /// Returns whether its CNPs and queues are still about what they were then.
    bool has_kept_counters_since(const Transient& younger) const;
    /// Returns this one's latest time over its time at the other's age. Both are medians, since a run that
    /// meets other traffic can take several times as long.
    double time_factor_since(const Transient& younger) const;
    /// Returns how many times its age has doubled since then. It is negative if the other is older after all.
    double octaves_ahead_of(const Transient& younger) const;

    void list_state(auto& state) {
        state(latest_times_, batches_, samples_, totals_, open_samples_, open_sums_);
    }

private:
    static constexpr std::size_t batches_in_octave = 8;

    /// These take the figure over the octaves that end with the first `end` batches.
    std::vector<double> means_of(Figure figure, std::size_t end, std::size_t octaves) const;
    LineFit fit_of(Figure figure, std::size_t end, std::size_t octaves) const {
        return LineFit{means_of(figure, end, octaves)};
    }
    bool has_kept_time_from(std::size_t batches, double tolerance) const;
    bool has_sinking_rates(double runs_left) const;
    /// Returns the share of its total by which a figure is out, if it is taken to stay as it is, and goes on
    /// changing by `slope` in each batch.
    double error_if_level(Figure figure, double slope, double runs_left) const;

    std::vector<double> latest_times_;
    std::vector<Figures> batches_;
    /// The batches hold this many samples, which have these sums.
    std::uint64_t samples_ = 0;
    Figures totals_{};
    /// The next batch has these so far.
    std::uint64_t open_samples_ = 0;
    Figures open_sums_{};
};

}  // namespace pcclab
