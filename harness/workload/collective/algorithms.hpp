// Each algorithm's lanes, for one rank, channel and batch.
#pragma once

#include "workload/collective/collective.hpp"

namespace pcclab {

/// No slice is cut smaller than this to keep more of them in flight.
inline constexpr Bytes least_slice = 32_KiB;
inline constexpr std::uint32_t p2p_channels = 16;

/// One of `parts` runs of a buffer that differ by at most a byte.
struct Part {
    Part(Bytes whole, std::uint32_t parts, std::uint32_t index)
        : offset(whole / parts * index + Bytes{std::min<std::int64_t>(index, whole.count() % parts)}),
          size((whole + Bytes{parts - 1 - index}) / parts) {}

    Bytes offset;
    Bytes size;
};

/// Hops that a slice must take one after another.
struct Depth {
    std::uint32_t hops() const { return network + nvlink; }

    std::uint32_t network = 0;
    std::uint32_t nvlink = 0;
};

/// A lane with no connections, whose chunks are a buffer's slots in the collective's protocol. A pipeline
/// that must fill, `depth` hops long, gets smaller chunks.
Lane slotted_lane(const Collective& collective, Part part, std::uint32_t depth = 0);

std::vector<Lane> ring_lanes(const Collective& collective, HostId host, std::uint32_t channel);
Depth ring_depth(const Collective& collective);
inline constexpr std::uint32_t hierarchical_batches = 3;
std::vector<Lane> hierarchical_lanes(const Collective& collective, HostId host, std::uint32_t channel,
                                     std::uint32_t batch);

std::vector<Lane> tree_lanes(const Collective& collective, HostId host, std::uint32_t channel);
Depth tree_depth(const Communicator& group);

/// A root may hear from all the others and tell them all, and a lane has room for so many connections.
inline constexpr std::uint32_t most_packed_ranks = 64;
std::vector<Lane> packed_lanes(const Collective& collective, HostId host, std::uint32_t channel);
Depth packed_depth(const Collective& collective);

std::uint32_t halving_batches(std::uint32_t ranks);
std::vector<Lane> halving_lanes(const Collective& collective, HostId host, std::uint32_t channel,
                                std::uint32_t batch);

std::uint32_t direct_channels(const Collective& collective);
std::uint32_t direct_batches(const Collective& collective);
std::vector<Lane> direct_lanes(const Collective& collective, HostId host, std::uint32_t channel,
                               std::uint32_t batch);

}  // namespace pcclab
