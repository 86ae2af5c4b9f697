// All settings of a fabric.
#pragma once

#include "nic/nic_settings.hpp"
#include "switch/switch_plan.hpp"

namespace pcclab::fabric {

struct FabricSettings {
    TrafficShape traffic() const { return {nic.largest_frame(), priorities}; }

    SwitchSettings switches;
    NicSettings nic;
    /// This many data priorities carry traffic, and each needs its own headroom.
    std::uint32_t priorities = 1;
    std::uint64_t seed = 1;
};

}  // namespace pcclab::fabric
