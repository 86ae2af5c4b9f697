// Tells an observer when traffic begins again, without its having to look in every window.
#pragma once

#include <atomic>

#include "units/units.hpp"

namespace pcclab {

/// Servers note their data from whichever threads run them. The rest is called between windows.
class FirstData {
public:
    void arm() { is_armed_ = true; }
    void disarm() {
        is_armed_ = false;
        first_ = never;
    }
    /// Returns the first time that was noted since arm(), or `never`.
    Time time() const { return first_.load(std::memory_order_relaxed); }

    void note(Time now) {
        for (Time known = time(); is_armed_ && now < known && !first_.compare_exchange_weak(known, now);) {
        }
    }

private:
    bool is_armed_ = false;
    std::atomic<Time> first_ = never;
};

}  // namespace pcclab
