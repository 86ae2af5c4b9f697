#pragma once

#include <span>
#include <vector>

#include "engine/outbox.hpp"

namespace pcclab::fabric {

/// A span of time in which no device can affect another.
struct Window {
    Time start;
    Time end;
    /// The length of a whole one.
    Time lookahead;
};

/// Puts the packets that reach a device in one order, by time and then by port, and keeps those that are not
/// due yet.
class Inbox {
public:
    /// Room to sort in. A thread has one for all its devices, so that it stays in the cache.
    struct SortBuffer {
        /// What has come since the device's last window.
        std::vector<std::span<const TimedPacket>> post;
        std::vector<TimedPacket> sorted;
        std::vector<std::uint32_t> buckets;
    };

    /// What comes over one link is in order already.
    explicit Inbox(std::size_t links = 2) : has_one_link_(links == 1) {}

    /// Takes in the desk's post, and returns all that arrives within the window. Nothing may arrive before
    /// it. The list is valid until the desk is used again.
    std::span<const TimedPacket> collect(SortBuffer& desk, Window window);

    /// Of those that it keeps.
    Time earliest() const { return earliest_; }
    /// Without pause and credit frames.
    Bytes bytes_in_flight() const;
    void outline(PrefetchList& footprint) const { footprint.add_items(near_); }

private:
    void keep(const TimedPacket& letter, Window window);

    Time earliest_ = never;
    bool has_one_link_;
    /// Those that are due within a few windows are looked through at each. The others wait in a heap.
    std::vector<TimedPacket> near_;
    std::vector<TimedPacket> far_;
};

}  // namespace pcclab::fabric
