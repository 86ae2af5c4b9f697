// What a run's windows have cost one of its processes in messages.
#pragma once

#include "units/units.hpp"

namespace pcclab::fabric {

struct ExchangeTotals {
    std::uint32_t processes = 1;
    std::uint64_t rounds = 0;
    Bytes sent;
    /// This includes the wait for slower processes.
    double seconds = 0;
};

}  // namespace pcclab::fabric
