// A server's port that a user's module drives in place of the NIC.
#pragma once

#include <vector>

#include "device/port.hpp"

namespace pcclab::fabric {

/// The module reads its arrivals, and sends, between windows.
struct ExternalPort {
    struct Arrival {
        Time time;
        Packet packet;
    };

    Port& wire;
    /// The last window brought these. Pause and credit frames among them are yet to be obeyed.
    std::vector<Arrival> arrivals;
    /// These count towards the fabric's ByteTotals.
    Bytes sent;
    Bytes received;
};

}  // namespace pcclab::fabric
