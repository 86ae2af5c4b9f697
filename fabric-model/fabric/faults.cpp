#include "fabric/faults.hpp"

namespace pcclab::fabric {

std::vector<bool> links_down(const Wiring& wiring, std::span<const Fault> faults, Time now) {
    std::vector<bool> down(wiring.topology().links.size());
    for (const Fault& fault : faults) {
        if (!fault.cuts_links() || !fault.is_active(now)) continue;
        for (const PortId port : fault.ports) down[wiring.link_index(port)] = true;
    }
    return down;
}

}  // namespace pcclab::fabric
