// The queues in front of a NIC's port, and the NIC's clock.
#pragma once

#include <algorithm>
#include <array>

#include "device/port.hpp"
#include "engine/timer_queue.hpp"
#include "nic/qp_map.hpp"
#include "runtime/event.hpp"
#include "support/ring_queue.hpp"

namespace pcclab::fabric {

/// Holds a queue for each priority. They are served in turn, with control first.
template <class T>
class PriorityQueues {
public:
    PriorityMask occupied() const { return occupied_; }
    Priority next(PriorityMask allowed) { return next_priority(occupied_ & allowed, last_served_); }
    const T& front(Priority priority) const { return queues_[priority].front(); }

    void push(Priority priority, const T& item) {
        queues_[priority].push(item);
        occupied_ |= bit_of(priority);
    }

    T pop(Priority priority) {
        const T item = queues_[priority].pop();
        if (queues_[priority].empty()) occupied_ &= ~bit_of(priority);
        return item;
    }

    void list_state(auto& state) { state(occupied_, last_served_, queues_); }

private:
    PriorityMask occupied_ = 0;
    Priority last_served_ = 0;
    std::array<RingQueue<T>, control_priority + 1> queues_;
};

/// Holds what waits to leave by one port of a NIC. Replies go before data, and QPs that are due take turns, a
/// burst each.
struct NicPort {
    Port* wire = nullptr;
    Endpoint endpoint = 0;
    Rate rate;
    /// A byte takes this long at the nominal rate, which is what pacing counts in.
    Period byte_time;
    /// QPs wait in `pacing` until their next burst may start, and then in `due` for the wire.
    TimerQueue<QpIndex> pacing;
    PriorityQueues<QpIndex> due;
    PriorityQueues<Packet> replies;
};

/// Returns when something that began at `start` may be followed, which is `never` at a rate of 0.
inline Time release_after(Time start, Time at_line_rate, cores::RateUnits rate) {
    if (rate == 0) return never;
    const double stretch = static_cast<double>(cores::line_rate_units) / rate;
    return start + Time{static_cast<std::int64_t>(
                       std::min(1e18, static_cast<double>(at_line_rate.count()) * stretch))};
}

/// A NIC's free-running clock, which ticks every 2 ns.
struct NicClock {
    cores::Timestamp read(Time now) const {
        return static_cast<cores::Timestamp>(to_nanoseconds(now + offset)) & ~1U;
    }

    Time offset;
};

}  // namespace pcclab::fabric
