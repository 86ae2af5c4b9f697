// What the packets of the UET transport carry in the two words that a Packet has.
#pragma once

#include "link/packet.hpp"
#include "nic/qp_map.hpp"

namespace pcclab::fabric::uet {

/// A QP has at most this many packets from its first that is not acknowledged to its last that is sent, so
/// that a SACK's short sequence numbers are never in doubt.
inline constexpr std::int64_t sequence_range = 8000;

/// Credit is counted in these units, as a running total of 24 bits, so that one pull makes good another.
inline constexpr Bytes credit_unit = 256_B;

/// A request has its entropy value, and the total of credit that its sender asks for.
constexpr std::uint32_t request_word(std::uint8_t entropy, std::int64_t target) {
    return entropy | static_cast<std::uint32_t>(target) << 8;
}
constexpr std::int64_t target_in(const Packet& request, std::int64_t near) {
    return widen_psn<24>(request.extra >> 8, near);
}

/// A selective ACK. The real one has a map of 64 packets and a running count of bytes, for which a Packet has
/// no room. So the receiver reports every packet in some map, and the sender counts the bytes.
struct Sack {
    static constexpr std::int64_t map_bits = 32;

    /// `near` is the sender's first packet that is not acknowledged.
    static constexpr Sack in(const Packet& packet, std::int64_t near) {
        const std::int64_t expected = widen_psn<14>(packet.psn, near + sequence_range / 2);
        const std::int64_t base = expected - map_bits + (packet.psn >> 14 & 0x1fff);
        return {expected, base, base + (packet.psn >> 27), packet.extra};
    }

    constexpr void put_in(Packet& packet) const {
        packet.psn = static_cast<std::uint32_t>((expected & 0x3fff) | (base - expected + map_bits) << 14 |
                                                (cause - base) << 27);
        packet.extra = map;
    }

    /// Everything before this has arrived.
    std::int64_t expected;
    /// Bit 0 of the map is for this packet, which is at most `map_bits` before `expected`.
    std::int64_t base;
    /// The arrival of this packet, which is in the map, sent the SACK.
    std::int64_t cause;
    std::uint32_t map;
};

}  // namespace pcclab::fabric::uet
