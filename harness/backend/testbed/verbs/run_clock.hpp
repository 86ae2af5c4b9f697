#pragma once

#include "system/machine.hpp"

namespace pcclab {

/// Real time, as the scenario counts it.
struct RunClock {
    Time now() const { return origin + (SteadyClock::now() - start); }

    /// When the scenario's clock reads `origin`.
    SteadyClock::time_point start;
    Time origin{};
};

}  // namespace pcclab
