#pragma once

#include <algorithm>
#include <vector>

#include "device/near_agenda.hpp"

namespace pcclab::fabric {

/// A NearAgenda whose times may lie any way ahead, or be `never`.
class Agenda {
public:
    explicit Agenda(std::size_t slots) : near_(slots), times_(slots, never) {}

    void begin(Time start) {
        if (!near_.begin(start)) return;
        for (std::uint32_t slot = 0; slot < times_.size(); ++slot) set(slot, times_[slot]);
    }

    void set(std::uint32_t slot, Time time) {
        times_[slot] = time;
        near_.set(slot, near_.is_near(time), time);
    }

    bool has_one_before(Time time) const { return near_.has_one_before(time); }
    /// Only if it has one before some time.
    std::uint32_t next_slot() const { return near_.next_slot(); }
    Time next_time() const {
        const Time near = near_.next_time();
        return near != never ? near : std::ranges::min(times_);
    }

    void outline(Footprint& footprint) const {
        near_.outline(footprint);
        footprint.add_items(times_, 16);
    }

private:
    NearAgenda near_;
    std::vector<Time> times_;
};

}  // namespace pcclab::fabric
