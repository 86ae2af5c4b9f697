#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "support/prefetch_list.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

/// Values that fall due. Those due together come out in the order of their values, never of their insertion.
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
        const T value = heap_.front().second;
        std::ranges::pop_heap(heap_, std::greater{});
        heap_.pop_back();
        next_ = heap_.empty() ? never : heap_.front().first;
        return value;
    }

    void outline(PrefetchList& footprint) const { footprint.add_items(heap_); }

private:
    /// Asked for at every packet, so it is kept where its owner is.
    Time next_ = never;
    std::vector<std::pair<Time, T>> heap_;
};

}  // namespace pcclab::fabric
