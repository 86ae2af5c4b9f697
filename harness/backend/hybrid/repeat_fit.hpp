// What the runs of one collective on packets say of its other runs.
//
// A run's speed is the time of its tightest link over its own time. It depends on the share of its links that
// the collective's neighbours leave it, and a run that has one share for a part of its time and another for
// the rest does a part of its work at each speed. So the speed is a straight line in the share, for a moment
// as for a whole run.
#pragma once

#include <memory>
#include <vector>

#include "backend/hybrid/line_fit.hpp"
#include "support/random.hpp"
#include "units/units.hpp"

namespace pcclab {

/// One run on packets. It starts when the last rank has joined.
struct RepeatSample {
    struct Finish {
        /// The rank finished after this share of the run's time.
        float part;
        std::uint32_t rank;
    };

    double speed() const { return least_s / to_seconds(duration); }
    /// Has all the ranks finish at the end, for a sample that is estimated from a part of a run.
    void finish_together(std::size_t ranks) {
        finishes.clear();
        for (std::uint32_t rank = 0; rank < ranks; ++rank) finishes.push_back({1, rank});
    }

    Time duration;
    /// This is LinkUse::least_s.
    double least_s;
    /// This is the mean over the run of LinkSharing::share_of().
    double share;
    /// The firmware left the QPs at this geometric mean of their rates, in bits a second.
    double pacing = 0;
    /// This is false for the first run on packets of a communicator, which meets fresh firmware.
    bool is_warm = true;
    /// The ranks are in the order in which they finished. The last ended on a transfer between these two.
    std::vector<Finish> finishes;
    std::uint32_t last_sender = 0;
    std::uint32_t last_receiver = 0;
    /// For each byte, the run drew this many CNPs, and added this much to the integrals of the queues.
    double cnps = 0;
    double queue_area = 0;
};

using RepeatSamples = std::vector<std::shared_ptr<const RepeatSample>>;

/// A run's speed at any share.
struct SpeedLine {
    /// Far below the shares that were sampled, the line could reach 0. There it gives way to half the
    /// proportion.
    double at(double share) const {
        return std::min(most, std::max(intercept + slope * share, proportion * share / 2));
    }
    SpeedLine times(double factor) const {
        return {intercept * factor, slope * factor, proportion * factor, most};
    }

    double intercept = 0;
    double slope = 0;
    double proportion = 0;
    /// Far above them, it could pass what the links carry.
    double most = 1;
};

/// The shares at which samples were taken.
struct ShareRange {
    bool covers(double share, double margin) const {
        return share * margin >= least && share <= most * margin;
    }

    double least = 0;
    double most = 0;
};

class RepeatFit {
public:
    struct Draw {
        std::shared_ptr<const RepeatSample> sample;
        SpeedLine speed;
        ShareRange shares;
    };

    RepeatFit() = default;
    /// The samples are in their order, and there is at least one. Those at the start that only widen the
    /// error of the mean are left out, as the firmware's warm-up.
    explicit RepeatFit(RepeatSamples samples);

    /// Returns whether the mean time is known to `tolerance`, and is not creeping so as to change that over
    /// `runs_left`.
    bool has_level_time(double tolerance, double runs_left) const;
    /// Returns whether that holds, and neither the firmware's rates nor the CNPs are creeping either.
    bool is_settled(double tolerance, double runs_left) const;
    /// Returns whether the firmware's rates are seen to have come to rest.
    bool has_steady_rates(double runs_left) const;
    /// Returns whether they may be falling so fast as to matter even at a coarse tolerance.
    bool has_sinking_rates(double tolerance, double runs_left) const;
    bool knows_mean(double tolerance) const {
        return size() > 1 && spread_ <= tolerance * std::sqrt(static_cast<double>(size()));
    }
    double mean_speed() const { return mean_speed_; }
    /// Returns the share by which a run took longer than the fit expects.
    double error_of(const RepeatSample& sample) const { return line_.at(sample.share) / sample.speed() - 1; }
    /// Returns the standard deviation of that over the samples, widened for how few they are.
    double spread() const { return spread_; }
    std::size_t size() const { return samples_.size(); }
    /// Returns whether samples were taken at about this share.
    bool covers(double share) const;
    /// Picks a sample. The line goes through it.
    Draw draw(Random& random) const;

    void list_state(auto& state) { state(samples_, line_, mean_speed_, spread_, shares_, slow_trends_); }

private:
    void fit_line();
    bool creeps_slowly(double runs_left) const;
    std::vector<double> relative_times() const;

    RepeatSamples samples_;
    SpeedLine line_;
    double mean_speed_ = 0;
    double spread_ = 0;
    ShareRange shares_;
    /// These follow the rates and the CNPs over most of the samples, even those that are warm-up for the
    /// times.
    std::vector<LineFit> slow_trends_;
};

}  // namespace pcclab
