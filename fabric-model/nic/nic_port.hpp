#pragma once

#include <array>

#include "engine/timer_queue.hpp"
#include "link/port.hpp"
#include "nic/qp_map.hpp"
#include "runtime/event.hpp"
#include "support/ring_queue.hpp"

namespace pcclab::fabric {

/// A queue for each priority, served in turn with control first.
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

    void outline(PrefetchList& footprint) const {
        footprint.add(occupied_);
        for (const RingQueue<T>& queue : queues_) {
            if (queue.capacity() != 0) footprint.add(queue);
            queue.outline(footprint);
        }
    }

private:
    PriorityMask occupied_ = 0;
    Priority last_served_ = 0;
    std::array<RingQueue<T>, control_priority + 1> queues_;
};

/// What waits to leave by one port of a NIC. Replies go before data, and QPs that are due take turns, a burst
/// each.
struct NicPort {
    Port* wire = nullptr;
    Endpoint endpoint = 0;
    Rate rate;
    /// At the nominal rate, which is what pacing counts in.
    Period byte_time;
    /// QPs whose next burst is not due yet.
    TimerQueue<QpIndex> pacing;
    PriorityQueues<QpIndex> due;
    PriorityQueues<Packet> replies;
};

/// QPs take turns, so one that was used within this time will likely be used again.
inline constexpr Time lately = 30us;
inline constexpr std::size_t most_qps_outlined = 64;

/// A NIC's free-running clock, which ticks every 2 ns.
struct NicClock {
    cores::Timestamp read(Time now) const {
        return static_cast<cores::Timestamp>(to_nanoseconds(now + offset)) & ~1U;
    }

    Time offset;
};

}  // namespace pcclab::fabric
