// The receiving side of the passing of packets between devices.
#pragma once

#include <span>
#include <vector>

#include "engine/outbox.hpp"
#include "support/working_set.hpp"

namespace pcclab::fabric {

/// A span of time in which no device can affect another.
struct Window {
    Time start;
    Time end;
    /// A whole window is this long, which is the least delay of any link.
    Time lookahead;
};

/// Puts the packets that reach a device in one order, by time and then by port, and keeps those that are not
/// due yet.
class Inbox {
public:
    /// This is room to sort in. A thread uses one for all its devices, so that it stays in the cache.
    struct SortBuffer {
        /// These packets were sent to the device since its last window.
        std::vector<std::span<const TimedPacket>> incoming;
        std::vector<TimedPacket> sorted;
        std::vector<std::uint32_t> buckets;
    };

    /// With one link the packets are in order already, which makes sorting cheaper.
    explicit Inbox(std::size_t links = 2) : has_one_link_(links == 1) {}

    /// Takes in the buffer's incoming packets, and returns all that arrive within the window. None may arrive
    /// before it. The list is valid until the buffer is used again.
    std::span<const TimedPacket> collect(SortBuffer& buffer, Window window);

    /// Returns the first arrival among the packets that are not due yet.
    Time earliest() const { return earliest_; }
    /// The total leaves out pause and credit frames.
    Bytes bytes_in_flight() const;

    void list_state(auto& state) { state(earliest_, near_, far_); }

private:
    void keep(const TimedPacket& timed, Window window);

    Time earliest_ = never;
    bool has_one_link_;
    /// Packets that are due within a few windows are looked through at each window. The others wait in a
    /// heap.
    TrackedVector<TimedPacket> near_;
    std::vector<TimedPacket> far_;
};

}  // namespace pcclab::fabric
