// Faults of the signals that congestion control acts on: ecn-off, cnp-loss, cnp-storm and probe-loss.
#include "scenario/faults/fault_kinds.hpp"

namespace pcclab {

void read_ecn_off(Section& /*keys*/, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.stops_marking = true;
}

void read_cnp_loss(Section& keys, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.cnp_loss = keys.get("rate", 1.0, {0, 1});
}

void read_cnp_storm(Section& keys, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.cnp_storm_interval = keys.get<Time>("interval", 1us, positive_time);
}

void read_probe_loss(Section& keys, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.probe_loss = keys.get("rate", 1.0, {0, 1});
}

}  // namespace pcclab
