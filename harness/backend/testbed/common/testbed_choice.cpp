#include "backend/testbed/common/testbed_choice.hpp"

#include "scenario/scenario.hpp"

namespace pcclab {

Rate stated_rate(const Scenario& scenario, std::uint32_t host) {
    const fabric::Wiring& wiring = *scenario.wiring;
    const HostId owner = scenario.topology().nic_owner(host);
    return wiring.degree(owner) == 0 ? scenario.topology().nvlink.rate
                                     : wiring.link(wiring.first_port(owner)).rate;
}

}  // namespace pcclab
