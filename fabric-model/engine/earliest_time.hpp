// The earliest of the times that devices note while they run.
#pragma once

#include <atomic>

#include "units/units.hpp"

namespace pcclab::fabric {

/// Any thread may note a time. The rest is called between windows.
class EarliestTime {
public:
    /// Returns `never` if nothing was noted since the last reset.
    Time time() const { return time_.load(std::memory_order_relaxed); }
    void reset() { time_ = never; }

    void note(Time now) {
        for (Time known = time(); now < known && !time_.compare_exchange_weak(known, now);) {
        }
    }

    void list_state(auto& state) { time_ = state.value(time()); }

private:
    std::atomic<Time> time_ = never;
};

}  // namespace pcclab::fabric
