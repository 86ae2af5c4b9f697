// firmware-restart stops the firmware at `at`, and starts it or another afresh at `until`. With no `until` it
// starts at once. Meanwhile each flow keeps its last rate.
#include "fabric/fabric.hpp"
#include "scenario/faults/fault_kinds.hpp"

namespace pcclab {
namespace {

fabric::FirmwareSource read_next_firmware(Section& keys, const fabric::Fault& fault, Scenario& scenario) {
    if (!keys.has("source") && !keys.has("params")) {
        keys.take("source");
        keys.take("params");
        return scenario.firmware_source();
    }
    const FirmwareChoice* base = nullptr;
    FirmwareUpgrade upgrade{fault.until == never ? fault.at : fault.until};
    for (const fabric::PortId port : fault.ports) {
        const FirmwareChoice* own =
            &scenario.firmware_of(upgrade.hosts.emplace_back(scenario.wiring->node_of(port)));
        if (base != nullptr && base != own && !keys.has("source")) {
            keys.fail("params", "would go to hosts that run different firmware",
                      "add a source, or write a fault for each group of hosts");
        }
        base = own;
    }
    upgrade.firmware = read_firmware_choice(keys, scenario, base);
    scenario.upgrades.push_back(upgrade);
    return [choice = scenario.firmware[upgrade.firmware]](HostId, std::span<const Rate> rates) {
        return choice->started(rates);
    };
}

}  // namespace

void read_firmware_restart(Section& keys, fabric::Fault& fault, Scenario& scenario) {
    fault.action = [firmware = read_next_firmware(keys, fault, scenario)](
                       fabric::Fabric& network, const fabric::Fault& restart, Time now) {
        const fabric::Wiring& wiring = network.wiring();
        for (const fabric::Endpoint endpoint : restart.ports) {
            if (!network.owns(endpoint)) continue;
            fabric::Nic& nic = network.nic_at(endpoint);
            if (nic.first_endpoint() != endpoint) continue;
            if (restart.starts_at(now)) nic.cluster().stop(now);
            if (restart.ends_at(now) || restart.until == never) {
                nic.cluster().start(now, firmware(wiring.node_of(endpoint), wiring.nic_rates(endpoint)));
            }
        }
    };
}

}  // namespace pcclab
