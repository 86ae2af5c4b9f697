// The sending side of the passing of packets between devices.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "link/packet.hpp"
#include "link/probe_body.hpp"
#include "support/cache_line.hpp"

namespace pcclab::fabric {

/// Names the end of a link: a device by its index in the fabric, and a port by its number on that device.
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
    /// `start` is any time that is not later than the arrival.
    Time arrival(Time start) const { return start + Time{(stamp - stamp_of(start)) >> port_bits}; }

    std::uint64_t stamp;
    Packet packet;
};

/// Holds what one thread's devices send, in a mailbox for each receiver. Mailboxes that are filled in one
/// window are emptied in the next, while a second set is filled, so senders and receivers never touch the
/// same data.
class alignas(cache_line) Outbox {
public:
    /// A mailbox is a chain of blocks. A block that was just emptied is filled next, while it is still in the
    /// cache.
    struct alignas(512) PacketBlock {
        /// These are the blocks before this one, nearest first, so that several can be prefetched at once.
        std::array<PacketBlock*, 4> earlier;
        std::array<TimedPacket, 15> packets;
    };

    explicit Outbox(std::size_t devices);

    void put(FarEnd to, Time arrival, const Packet& packet) {
        next_slot(to.device) = {TimedPacket::stamp_of(arrival) | to.port, packet};
        earliest_ = std::min(earliest_, arrival);
    }
    /// Returns room for a packet in the device's mailbox. Such a packet does not count for earliest().
    TimedPacket& next_slot(std::uint32_t device) {
        TimedPacket*& end = filling_.ends[device];
        if (reinterpret_cast<std::uintptr_t>(end) % sizeof(PacketBlock) == 0) [[unlikely]] {
            end = add_block(device);
        }
        return *end++;
    }

    void put_body(std::uint32_t device, ProbeBodies::InTransit body) {
        bodies_.emplace_back(device, std::move(body));
    }

    // The thread that runs `device` calls these during a window.

    /// Prefetching a mailbox takes two calls, since its last block says where the earlier ones are.
    void prefetch_last_block(std::uint32_t device) const;
    void prefetch_earlier_blocks(std::uint32_t device) const;
    /// Appends the mailbox's packets in the order of sending, and gives its blocks to `receiver` to fill
    /// again.
    void hand_over(std::uint32_t device, Outbox& receiver,
                   std::vector<std::span<const TimedPacket>>& packets) {
        if (emptying_.ends[device] != nullptr) list_blocks(emptying_.ends[device], receiver, packets);
    }

    // These are called between windows.

    /// Returns a bit for each device whose mailbox has been filled since the last swap.
    std::span<const std::uint64_t> filled() const { return filling_.used; }
    /// Empties such a mailbox, for a device of another process. The packets last until the next put().
    void take_back(std::uint32_t device, std::vector<std::span<const TimedPacket>>& packets);

    /// Returns the first arrival in the mailboxes that are being filled.
    Time earliest() const { return earliest_; }
    /// Makes the filled mailboxes the ones to empty. Returns a bit for each device whose mailbox has packets.
    std::span<const std::uint64_t> swap_mailboxes();
    /// The number of blocks that the last window filled is a measure of its work.
    std::size_t blocks_filled() const { return blocks_filled_; }
    /// Evens out spare blocks, which drift towards the thread that receives more than it sends.
    void share_blocks_with(Outbox& other);
    /// Returns the probe bodies that were sent in the last window, each with its receiver's index.
    std::vector<std::pair<std::uint32_t, ProbeBodies::InTransit>>& bodies() { return bodies_; }
    /// The total leaves out pause and credit frames.
    Bytes bytes_in_flight() const;

private:
    struct Mailboxes {
        /// Each entry points just past a mailbox's last packet, and is null if the mailbox is empty.
        std::vector<TimedPacket*> ends;
        std::vector<std::uint64_t> used;
    };

    static PacketBlock* block_ending_at(TimedPacket* end);
    static void list_blocks(TimedPacket*& mailbox, Outbox& receiver,
                            std::vector<std::span<const TimedPacket>>& packets);
    TimedPacket* add_block(std::uint32_t device);

    Mailboxes filling_;
    Time earliest_ = never;
    std::size_t blocks_filled_ = 0;
    std::vector<PacketBlock*> spare_;
    std::vector<std::unique_ptr<PacketBlock[]>> slabs_;
    std::vector<std::pair<std::uint32_t, ProbeBodies::InTransit>> bodies_;
    /// Other threads read this, so it lies apart from what the owner writes.
    alignas(cache_line) Mailboxes emptying_;
};

}  // namespace pcclab::fabric
