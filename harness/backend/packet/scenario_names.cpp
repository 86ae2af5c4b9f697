#include "backend/packet/scenario_names.hpp"

#include "workload/collective/collective_set.hpp"

namespace pcclab {
namespace {

void add_firmware(Names& names, const std::shared_ptr<const cores::Firmware>& firmware, std::uint32_t slot) {
    if (names.number_of(typeid(cores::Firmware), firmware.get())) return;
    for (const auto& build : {firmware, firmware->checked()}) {
        if (!build) continue;
        names.add_shared(build);
        names.add_shared(build->shared_image());
        if (const cores::Algorithm* algorithm = build->catalog().in_slot(slot)) names.add(*algorithm);
    }
}

}  // namespace

Names names_of(const Scenario& scenario) {
    Names names;
    for (const auto& job : scenario.jobs) {
        const CollectiveSet* const set = job->collective_set();
        if (set == nullptr) continue;
        for (const Communicator& group : set->communicators()) names.add(group);
        for (const Collective& collective : set->collectives()) names.add(collective);
    }

    const fabric::Wiring& wiring = *scenario.wiring;
    const fabric::NicSettings& nic = scenario.fabric.nic;
    const auto add_for = [&](HostId host, const auto& start) {
        for (fabric::Endpoint first = wiring.first_port(host); first < wiring.first_port(host + 1);
             first += wiring.nic_ports(first))
            add_firmware(names, start(wiring.nic_rates(first)), nic.cluster.algo_slot);
    };
    const auto starter = [](const FirmwareChoice& choice) {
        return [&choice](const std::vector<Rate>& rates) { return choice.started(rates); };
    };
    for (HostId host = 0; host < scenario.topology().hosts; ++host) {
        add_for(host, starter(scenario.firmware_of(host)));
        if (nic.notification_point) add_for(host, nic.notification_point);
    }
    for (const FirmwareUpgrade& upgrade : scenario.upgrades) {
        for (const HostId host : upgrade.hosts) add_for(host, starter(*scenario.firmware[upgrade.firmware]));
    }
    return names;
}

}  // namespace pcclab
