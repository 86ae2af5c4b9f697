// The next event of each of a few parts, such as the NICs of a server.
#pragma once

#include <algorithm>

#include "engine/near_calendar.hpp"

namespace pcclab::fabric {

/// This is a NearCalendar whose times may lie any way ahead, or be `never`.
class EventCalendar {
public:
    explicit EventCalendar(std::size_t slots) : near_(slots), times_(slots, never) {}

    void begin(Time start) {
        if (!near_.begin(start)) return;
        for (std::uint32_t slot = 0; slot < times_.size(); ++slot) set(slot, times_[slot]);
    }

    void set(std::uint32_t slot, Time time) {
        times_[slot] = time;
        near_.set(slot, near_.is_near(time), time);
    }

    bool has_one_before(Time time) const { return near_.has_one_before(time); }
    /// Call this only after has_one_before() has returned true.
    std::uint32_t next_slot() const { return near_.next_slot(); }
    Time next_time() const {
        const Time near = near_.next_time();
        return near != never ? near : std::ranges::min(times_);
    }

    void list_state(auto& state) {
        state(near_);
        state.each(times_);
    }

private:
    NearCalendar near_;
    TrackedVector<Time> times_;
};

}  // namespace pcclab::fabric
