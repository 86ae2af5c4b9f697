#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "units/units.hpp"

namespace pcclab::fabric {

/// Values that fall due. Those due together come out in the order of their values, never of their insertion.
template <class T>
class TimerQueue {
public:
    Time next_time() const { return heap_.empty() ? never : heap_.top().first; }
    void add(Time time, const T& value) { heap_.emplace(time, value); }

    T pop() {
        const T value = heap_.top().second;
        heap_.pop();
        return value;
    }

private:
    using Entry = std::pair<Time, T>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap_;
};

}  // namespace pcclab::fabric
