#include "fabric/run.hpp"
#include "kernel/kernel.hpp"

namespace pcclab::fabric {

void run_in_a_loop(Run& run) {
    const Fabric& fabric = run.fabric();
    for (PortId port = 0; port < fabric.wiring().ports(); ++port) {
        if (fabric.owns(port)) fabric.port(port).attach(fabric.end_at(fabric.wiring().peer(port)));
    }
    while (run.advance()) {
    }
}

}  // namespace pcclab::fabric
