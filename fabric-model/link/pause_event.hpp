#pragma once

#include "units/units.hpp"

namespace pcclab::fabric {

/// A port was paused, or was let go on.
struct PauseEvent {
    Time time;
    bool paused;
};

}  // namespace pcclab::fabric
