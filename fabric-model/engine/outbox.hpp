#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "link/packet.hpp"
#include "support/prefetch_list.hpp"

namespace pcclab::fabric {

/// Where a link ends: a device by its place in the fabric, and a port by its number there.
struct FarEnd {
    std::uint32_t device = 0;
    std::uint32_t port = 0;
};

/// A packet on a link. Its stamp orders it by its arrival and then its port, and holds the low 48 bits of
/// that time: 281 s, where no link keeps a packet for more than one.
struct TimedPacket {
    static constexpr int port_bits = 16;
    static constexpr std::uint64_t stamp_of(Time time) {
        return static_cast<std::uint64_t>(time.count()) << port_bits;
    }

    std::uint32_t port() const { return static_cast<std::uint16_t>(stamp); }
    /// `start` is any time that is not later.
    Time arrival(Time start) const { return start + Time{(stamp - stamp_of(start)) >> port_bits}; }

    std::uint64_t stamp;
    Packet packet;
};

/// Holds what one thread's devices send, in a bag for each receiver. Mailboxes that are filled in one window
/// are emptied in the next, while a second set is filled, so senders and receivers never touch the same data.
class alignas(cache_line) Outbox {
public:
    /// Part of a bag. One that was just emptied is filled next, while it is still in the cache.
    struct alignas(512) PacketBlock {
        /// Those before it in the bag, nearest first, so that several can be fetched at once.
        std::array<PacketBlock*, 4> earlier;
        std::array<TimedPacket, 15> letters;
    };

    explicit Outbox(std::size_t devices);

    void put(FarEnd to, Time arrival, const Packet& packet) {
        TimedPacket*& end = filling_.ends[to.device];
        if (reinterpret_cast<std::uintptr_t>(end) % sizeof(PacketBlock) == 0) [[unlikely]] {
            end = add_parcel(to.device);
        }
        *end++ = {TimedPacket::stamp_of(arrival) | to.port, packet};
        earliest_ = std::min(earliest_, arrival);
    }

    // While a window runs, for whichever thread runs `device`.

    /// Starts to bring its bag into the cache: the last parcel, and on a later call those before it.
    void fetch_last(std::uint32_t device) const;
    void fetch_earlier(std::uint32_t device) const;
    /// Appends the bag's letters in the order of sending, and gives its parcels to `taker`.
    void hand_over(std::uint32_t device, Outbox& taker, std::vector<std::span<const TimedPacket>>& letters);

    // Between windows.

    /// The first arrival among the bags that are being filled.
    Time earliest() const { return earliest_; }
    /// What was being filled is now to be emptied. Returns a bit for each device that has a bag.
    std::span<const std::uint64_t> turn();
    /// In the last window. It is a measure of that window's work.
    std::size_t parcels_filled() const { return parcels_filled_; }
    /// Evens out spare parcels, which drift towards the thread that receives more than it sends.
    void share_parcels_with(Outbox& other);
    /// Without pause and credit frames.
    Bytes bytes_in_flight() const;

private:
    struct Mailboxes {
        /// Just past each bag's last letter, or null.
        std::vector<TimedPacket*> ends;
        std::vector<std::uint64_t> used;
    };

    static PacketBlock* parcel_ending_at(TimedPacket* end);
    TimedPacket* add_parcel(std::uint32_t device);

    Mailboxes filling_;
    Time earliest_ = never;
    std::size_t parcels_filled_ = 0;
    std::vector<PacketBlock*> spare_;
    std::vector<std::unique_ptr<PacketBlock[]>> slabs_;
    /// Other threads read this, so it lies apart from what the owner writes.
    alignas(cache_line) Mailboxes emptying_;
};

}  // namespace pcclab::fabric
