// Faults of links and ports: link-down, switch-down, link-loss, link-slow and pause-storm.
#include "scenario/faults/fault_kinds.hpp"

namespace pcclab {

void read_link_down(Section& /*keys*/, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.is_down = true;
}

void read_link_loss(Section& keys, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.loss =
        keys.need<double>("rate", "rate = 0.001, the chance that a packet is lost", {0, 1});
}

/// `rate` is either a rate with its unit, or the share of its own rate that the link keeps.
void read_link_slow(Section& keys, fabric::Fault& fault, Scenario& /*scenario*/) {
    const Value* rate = keys.take("rate");
    if (rate != nullptr && rate->as<std::string>() != nullptr) {
        fault.impairment.rate_limit = *keys.find<Rate>("rate", {fabric::slowest_link, fabric::fastest_link});
    } else {
        fault.impairment.rate_share = keys.get("rate", 0.5, {1e-6, 1});
    }
    if (!keys.find<bool>("one_way").value_or(false)) return;
    if (!keys.has("link")) keys.fail("one_way", "needs a link to say which way", "add link = [from, to]");
    // The ports of the link's first node come first.
    fault.ports.resize(fault.ports.size() / 2);
}

void read_pause_storm(Section& /*keys*/, fabric::Fault& fault, Scenario& /*scenario*/) {
    fault.impairment.sends_pause_storm = true;
}

}  // namespace pcclab
