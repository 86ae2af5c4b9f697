// The two ways to join the devices up and drive a run to its end. They give the same results.
#pragma once

#include "fabric/run.hpp"

namespace pcclab::fabric {

using Kernel = void (*)(Run&);

/// Under SystemC: a module for each device, a channel for each link, and one process that runs the windows.
/// SystemC elaborates once, so a process can do this once.
void run_on_systemc(Run& run);

/// In a plain loop, for tests that make many runs in one process.
inline void run_in_a_loop(Run& run) {
    Fabric& fabric = run.fabric();
    for (PortId port = 0; port < fabric.wiring().ports(); ++port) {
        fabric.device_at(port).attach(fabric.local(port), fabric.mailbox_into(port),
                                      fabric.mailbox_into(fabric.wiring().peer(port)));
    }
    while (run.advance()) {
    }
}

}  // namespace pcclab::fabric
