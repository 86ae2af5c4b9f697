// Collectives, cut into messages as NCCL cuts them.
//
// A collective's buffer is divided among channels, which run side by side and each have connections of their
// own. On a channel, a rank moves its part one chunk at a time. A chunk goes as one or two slices, and a
// slice is one message. A connection has eight slots, so a sender can be only that far ahead. The receiver
// posts a receive for each free slot, and over a network that sends a clear-to-send.
//
// The protocol sets a slot's usual payload, and the flags that travel with it:
//
//   Simple   512 KiB         no flags
//   LL128    576,000 bytes   8 bytes of flag in each 128
//   LL       32 KiB          a flag beside each word, which doubles the bytes
//
// An algorithm (algorithms.hpp) says whom each rank receives from and sends to. The tuner (tuner.hpp) picks
// the algorithm, the protocol and the channels. CollectiveRun turns the result into messages, and phases_of()
// into bulk transfers.
#pragma once

#include <memory>
#include <vector>

#include "workload/collective/communicator.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

namespace fabric {
struct TreePacking;
}
class TokenRouting;

/// An AlltoAll whose ranks do not all send each other the same.
struct AllToAllSplits {
    auto operator<=>(const AllToAllSplits&) const = default;

    /// Each rank's share of what every rank sends. They sum to 1.
    std::vector<double> shares;
    /// The exchange is the way back: each rank returns to each other rank what it received from it.
    bool returning = false;
    /// A matrix takes the place of the shares. It has a row for each sender, with what that sends to each
    /// rank.
    std::vector<std::vector<Bytes>> matrix;
};

/// The time that a channel's threads spend on slices.
struct KernelTimes {
    struct Send {
        /// The threads are busy for this long with each slice that they send, beside the time to copy it.
        Time step{};
        /// After that, the slice takes this long to reach NVLink or the NIC.
        Time latency{};
    };

    /// The rate is 0 where kernels take no time.
    Rate copy;
    Send nvlink;
    Send network;
    /// Of the rings that share a NIC, each begins this long after the one before.
    Time stagger{};
};

/// The kernel's times for one ChannelWork.
struct WorkTimes {
    bool are_zero() const { return copy == Rate{}; }
    Time to_copy(Bytes size) const { return are_zero() ? Time{} : copy.time_for(size); }

    Rate copy;
    KernelTimes::Send send;
    /// With flags in the data, threads copy a slice while it is still arriving over NVLink.
    bool cuts_through = false;
};

/// How a collective runs, as the tuner chose.
struct CollectiveMethod {
    Algorithm algorithm = Algorithm::ring;
    Protocol protocol = Protocol::simple;
    /// For an operation that is made of sends and receives, this counts the channels to each peer.
    std::uint32_t channels = 1;
    /// The payload of one slot.
    Bytes slot = 512_KiB;
    /// The sends and receives of all peers share this many channels.
    std::uint32_t p2p_channels = 16;
    /// Under NVLS, this many GPUs of a server each answer for a part of the buffer. Its messages on NVLink
    /// stand for what the switch reduces and multicasts, and their sizes are multiplied by the scale.
    std::uint32_t heads = 0;
    double nvlink_scale = 1;
    Time launch{};
    KernelTimes kernel;
    /// Tree-packing has a tree for each channel, over the group's ranks.
    std::shared_ptr<const fabric::TreePacking> packing;
};

/// One stream of data through a rank on one channel, such as its passage round a ring or the upward half of a
/// tree. The rank takes the slices in order. For each, it waits for the slice on every connection of `in`, if
/// it is received, and then for a free slot on every connection of `out`, if it is sent on.
struct ChannelWork {
    struct Slice {
        bool received;
        /// What is received is added to the rank's buffer, and does not replace it.
        bool reduced;
        bool sent;
        /// Where the slice starts in the rank's buffer.
        Bytes offset;
        Bytes size;
    };

    /// Returns how many chunks each step moves.
    std::int64_t loops() const { return divide_up(share.count(), chunk.count()); }
    std::uint64_t slices() const { return static_cast<std::uint64_t>(loops()) * steps * slices_per_chunk; }
    Slice slice(std::uint64_t index) const;
    /// Returns the payload that is sent on each connection of `out`.
    Bytes sent() const { return share * std::max(1U, steps - 1); }

    std::vector<Connection> in;
    std::vector<Connection> out;
    /// The work's part of the buffer starts at `offset`, and is `blocks` blocks of `share` bytes.
    Bytes offset;
    Bytes share;
    Bytes chunk;
    std::uint32_t slices_per_chunk = 1;
    /// This many slices may be outstanding on each connection.
    std::uint32_t slots = 1;
    /// A ring has several steps, and each moves a chunk of one block: `first_block` in the first step, and
    /// the block before it in the next. Of several steps, the first only sends and the last only receives.
    std::uint32_t steps = 1;
    std::uint32_t reducing_steps = 0;
    std::uint32_t blocks = 1;
    std::uint32_t first_block = 0;
    /// The work has one of this many equal shares of the channel's threads.
    std::uint32_t sharers = 1;
};

struct Collective {
    /// Channels run side by side. Each runs its batches one after another, and the work of one batch side by
    /// side.
    std::uint32_t channels() const;
    std::uint32_t batches() const;
    /// Returns the rank's work in one batch of a channel, which may be none.
    std::vector<ChannelWork> batch(HostId host, std::uint32_t channel, std::uint32_t index) const;
    /// Returns what one rank of the group sends to another in a direct operation.
    Bytes size_between(std::uint32_t from, std::uint32_t to) const;
    /// Returns a payload's size with the protocol's flags.
    Bytes on_wire(Bytes payload) const;
    Bytes on_wire(Bytes payload, const Connection& connection) const;
    Time start_delay(std::uint32_t channel) const {
        return method.kernel.stagger * (channel / group->nics());
    }
    WorkTimes times_of(const ChannelWork& work) const;

    Operation operation;
    /// The size is as nccl-tests means it.
    Bytes size;
    /// The group has two ranks or more.
    const Communicator* group;
    CollectiveMethod method;
    /// The root is a rank of the group, and not a host.
    std::uint32_t root = 0;
    std::shared_ptr<const AllToAllSplits> splits;
    /// A dispatch or a combine has this, and no channels or batches: see exchange/exchange_legs.hpp.
    std::shared_ptr<const TokenRouting> routing;
    Parallelism parallelism = Parallelism::dp;
    /// The job's index, and the collective's index in CollectiveSet::collectives(). Back ends know the
    /// collective by these.
    std::uint32_t job = 0;
    std::uint32_t id = 0;
};

}  // namespace pcclab
