// An entry of a port's log of pauses.
#pragma once

#include "units/units.hpp"

namespace pcclab::fabric {

/// At `time` a port was paused or resumed.
struct PauseEvent {
    Time time;
    bool paused;
};

}  // namespace pcclab::fabric
