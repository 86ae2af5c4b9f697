// The keys that choose a NIC's transport, and the defaults that UET gives the fabric.
#pragma once

#include "scenario/keys.hpp"

namespace pcclab {

/// Reads `nic.transport`, and sets the default sizes of its packets.
void read_transport(Section& nic, Scenario& scenario);
/// Reads `switch.flow_control` and the sizes of trimming queues, and sets the defaults of ECN. The packets'
/// sizes must have been read.
void read_flow_control(Section& keys, Scenario& scenario);
/// Reads UET's own keys of [nic], once [switch] has been read, and refuses what does not go with UET.
void read_uet(Section& nic, const Section& switches, Scenario& scenario);
/// Throws InputError unless every firmware, with any that a fault brings, fits the NICs.
void check_firmware_fits(const Section& top, Scenario& scenario);

}  // namespace pcclab
