// A heap of timers, for a device's parts.
#pragma once

#include <algorithm>
#include <cassert>
#include <functional>

#include "support/working_set.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

/// Holds values until they fall due. Values that are due together come out in their own order, never in that
/// of their insertion.
template <class T>
class TimerQueue {
public:
    Time next_time() const { return next_; }

    void add(Time time, const T& value) {
        heap_.emplace_back(time, value);
        std::ranges::push_heap(heap_, std::greater{});
        next_ = std::min(next_, time);
    }

    T pop() {
        assert(!heap_.empty() && "a timer must be set");
        const T value = heap_.front().second;
        std::ranges::pop_heap(heap_, std::greater{});
        heap_.pop_back();
        next_ = heap_.empty() ? never : heap_.front().first;
        return value;
    }

    /// Gives back the room that a burst of timers has left behind.
    void tidy() {
        constexpr std::size_t least_room = 32;
        if (heap_.capacity() > 4 * heap_.size() + least_room) heap_.shrink_to_fit();
    }

    /// Removes every timer that has this value.
    void cancel(const T& value) {
        std::erase_if(heap_, [&](const auto& timer) { return timer.second == value; });
        std::ranges::make_heap(heap_, std::greater{});
        next_ = heap_.empty() ? never : heap_.front().first;
    }

    void list_state(auto& state) { state(next_, heap_); }

private:
    /// The earliest time is read for every packet, so it is kept outside the heap.
    Time next_ = never;
    TrackedVector<std::pair<Time, T>> heap_;
};

}  // namespace pcclab::fabric
