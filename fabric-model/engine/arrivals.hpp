// The packets that reach a device within one window.
#pragma once

#include <cassert>
#include <span>

#include "engine/outbox.hpp"
#include "engine/prefetcher.hpp"

namespace pcclab::fabric {

/// The packets are in order of time, and then of port. Each pop() also advances the engine's prefetching for
/// the device that runs next.
class Arrivals {
public:
    Arrivals(std::span<const TimedPacket> packets, Prefetcher prefetcher)
        : next_(packets.data()), end_(next_ + packets.size()), prefetcher_(prefetcher) {}
    Arrivals(Arrivals&&) = delete;
    ~Arrivals() { prefetcher_.prefetch_rest(); }

    bool empty() const { return next_ == end_; }
    std::span<const TimedPacket> remaining() const { return {next_, end_}; }
    const TimedPacket& front() const { return *next_; }

    /// The packet stays valid until the device's run returns.
    const TimedPacket& pop() {
        assert(!empty() && "a packet must remain");
        prefetcher_.prefetch_some();
        return *next_++;
    }

private:
    const TimedPacket* next_;
    const TimedPacket* end_;
    Prefetcher prefetcher_;
};

}  // namespace pcclab::fabric
