#include "fabric/faults.hpp"

#include <algorithm>

namespace pcclab::fabric {

PortImpairment& PortImpairment::operator+=(const PortImpairment& other) {
    is_down |= other.is_down;
    loss = chance_of_either(loss, other.loss);
    rate_share = std::min(rate_share, other.rate_share);
    rate_limit = std::min(rate_limit, other.rate_limit);
    sends_pause_storm |= other.sends_pause_storm;
    stops_marking |= other.stops_marking;
    cnp_loss = chance_of_either(cnp_loss, other.cnp_loss);
    probe_loss = chance_of_either(probe_loss, other.probe_loss);
    cnp_storm_interval = std::min(cnp_storm_interval, other.cnp_storm_interval);
    return *this;
}

std::vector<bool> links_down(const Wiring& wiring, std::span<const Fault> faults, Time now) {
    std::vector<bool> down(wiring.topology().links.size());
    for (const Fault& fault : faults) {
        if (!fault.impairment.is_down || !fault.is_active(now)) continue;
        for (const PortId port : fault.ports) down[wiring.link_index(port)] = true;
    }
    return down;
}

}  // namespace pcclab::fabric
