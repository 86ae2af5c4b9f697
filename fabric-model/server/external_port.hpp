#pragma once

#include <vector>

#include "link/port.hpp"

namespace pcclab::fabric {

/// A server's port that something outside the fabric uses in place of the NIC. That acts between windows.
struct ExternalPort {
    struct Arrival {
        Time time;
        Packet packet;
    };

    Port& wire;
    /// What the last window brought, with pause and credit frames, which are yet to be obeyed.
    std::vector<Arrival> arrivals;
    /// For the ledger.
    Bytes sent;
    Bytes received;
};

}  // namespace pcclab::fabric
