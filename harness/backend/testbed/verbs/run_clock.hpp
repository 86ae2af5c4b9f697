// Maps real time to the scenario's time.
#pragma once

#include "system/machine.hpp"

namespace pcclab {

struct RunClock {
    Time now() const { return origin + (SteadyClock::now() - start); }

    /// The moment at which the scenario's clock reads `origin`.
    SteadyClock::time_point start;
    Time origin{};
};

}  // namespace pcclab
