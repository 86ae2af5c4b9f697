// The counters that each device keeps of its packets.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>

namespace pcclab::fabric {

/// A fabric's counts are the sum of its devices'. To add a counter, add a std::uint64_t here and increment it
/// through the device's counts().
struct PacketCounts {
    /// Data packets that NICs sent, repeats included.
    std::uint64_t data = 0;
    /// Frames of any kind that were put on a link.
    std::uint64_t hops = 0;
    /// Packets lost to a full buffer, a missing route or a fault.
    std::uint64_t dropped = 0;
    std::uint64_t ecn_marked = 0;
    /// CNPs that were sent, and marks that were echoed on ACKs.
    std::uint64_t cnp = 0;
    std::uint64_t retransmitted = 0;
    std::uint64_t timeouts = 0;
    /// Packets that a full queue cut to their headers.
    std::uint64_t trimmed = 0;
};

inline PacketCounts& operator+=(PacketCounts& total, const PacketCounts& part) {
    using Counters = std::array<std::uint64_t, sizeof(PacketCounts) / sizeof(std::uint64_t)>;
    auto sums = std::bit_cast<Counters>(total);
    std::ranges::transform(sums, std::bit_cast<Counters>(part), sums.begin(), std::plus{});
    return total = std::bit_cast<PacketCounts>(sums);
}

}  // namespace pcclab::fabric
