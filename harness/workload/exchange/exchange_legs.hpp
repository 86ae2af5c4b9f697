// What an exchange sends on each of its connections. Both ends of a connection work out the same.
#pragma once

#include "workload/collective/phases.hpp"

namespace pcclab {

/// One connection's messages in one run: some writes of tokens, and some signals of a few bytes.
struct ExchangeLeg {
    enum class Kind : std::uint8_t {
        /// A low-latency kernel's writes, and then its flag.
        direct,
        /// Chunks for a ring across the network. A signal after each moves the ring's tail.
        ring,
        /// Signals for the sender of a ring: the counts on the first channel, and then each move of the head.
        credit,
        /// The normal kernels' tokens on NVLink, and then a flag.
        relay
    };

    std::uint32_t messages() const { return writes + signals; }
    Bytes message(std::uint32_t index) const;
    Bytes bytes() const;

    Kind kind;
    Connection connection;
    std::uint32_t tokens = 0;
    Bytes token;
    /// The writes share the tokens equally.
    std::uint32_t writes = 0;
    std::uint32_t signals = 0;
};

/// The rings in `out` and the credits in `in` match in their order, and so do those the other way. A ring or
/// a credit may have no message.
struct RankLegs {
    std::vector<ExchangeLeg> out;
    std::vector<ExchangeLeg> in;
};

RankLegs legs_of(const Collective& exchange, HostId host);
/// Returns how many chunks a ring of the normal kernels holds.
std::uint32_t ring_slots(const Collective& exchange);
/// Returns how long a rank takes over what it has received, once all of it is there.
Time unpacking_time(const Collective& exchange, const RankLegs& legs);
CollectivePhase phase_of_exchange(const Collective& exchange);

}  // namespace pcclab
