// When the fabric is sampled for delays.
//
// A sample costs in proportion to the ports and QPs, and a run in proportion to its hops. So samples are
// spaced to take a fixed share of the run. They also come at growing gaps from whenever traffic begins, so
// that a short burst after a long computation is seen.
#pragma once

#include <algorithm>

#include "support/random.hpp"
#include "units/units.hpp"

namespace pcclab {

class SampleSchedule {
public:
    SampleSchedule(Time origin, Time window, bool is_close, std::uint64_t seed)
        : origin_(origin),
          window_(window),
          hops_for_a_unit_(is_close ? 0.5 : 40),
          growth_(is_close ? 0.01 : 0.2),
          credit_(is_close ? 1e7 : 1e5),
          random_(seed, RandomStream::draws, 1) {}

    /// Describes a sample that has just been taken. Its cost counts the ports and QPs that it read.
    struct Sample {
        Time start;
        Time end;
        double cost;
        /// The fabric has made this many hops in all, and this many within the sample.
        std::uint64_t hops;
        std::uint64_t hops_within;
        bool met_traffic;
    };

    /// Returns when the next is to start.
    Time next_after(const Sample& sample) {
        const double length_s = to_seconds(sample.end - sample.start);
        credit_ += static_cast<double>(sample.hops - std::exchange(hops_, sample.hops)) / hops_for_a_unit_ -
                   sample.cost;
        since_ = sample.met_traffic ? std::min(since_, sample.start) : never;
        // In a large fabric, even the growing gaps would take too much.
        constexpr double large_cost = 2e4;
        const double growth = std::max(growth_, std::min(1.0, growth_ * sample.cost / large_cost));
        double period_s = growth * to_seconds(sample.end - (sample.met_traffic ? since_ : origin_));
        if (sample.hops_within != 0 && credit_ >= 0)
            period_s = std::min(period_s, length_s * sample.cost * hops_for_a_unit_ /
                                              static_cast<double>(sample.hops_within));
        // Even gaps could fall in with a job's iterations.
        return std::max(sample.end,
                        round_up(sample.start + from_seconds(period_s * (0.5 + random_.uniform())), window_));
    }

    /// Returns whether the next traffic is to start a sample at once.
    bool awaits_traffic() const { return since_ == never && credit_ >= 0; }

    void list_state(auto& state) { state(credit_, random_, hops_, since_); }

private:
    Time origin_;
    Time window_;
    double hops_for_a_unit_;
    /// No gap is more than about this share of the time for which there has been traffic.
    double growth_;
    /// The samples may cost this much more than they have.
    double credit_;
    Random random_;
    std::uint64_t hops_ = 0;
    /// Each sample since this time has met traffic.
    Time since_ = never;
};

}  // namespace pcclab
