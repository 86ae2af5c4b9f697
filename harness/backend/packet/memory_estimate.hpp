// Estimates the memory of a packet run before it starts.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// Estimates what a run takes at its peak, on top of its scenario, if every job runs to its end. Packets that
/// wait in queues are left out, since their number is up to the firmware.
struct MemoryEstimate {
    explicit MemoryEstimate(const Scenario& scenario);

    Bytes total() const { return fabric + firmware + qps; }

    /// This covers ports, NICs and what is recorded of them.
    Bytes fabric;
    /// This is the RAM of every NIC that sends.
    Bytes firmware;
    Bytes qps;
    std::uint64_t qp_count = 0;
};

/// Returns how many such runs fit in `available` at once, up to `wanted`. Throws InputError, with the
/// estimate, if not even one does.
std::size_t runs_that_fit(const Scenario& scenario, std::optional<Bytes> available, std::size_t wanted = 1);

}  // namespace pcclab
