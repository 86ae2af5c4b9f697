#include "backend/common/least_times.hpp"

#include <algorithm>
#include <unordered_map>

#include "routing/path.hpp"
#include "units/count_of.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

double wire_bytes_per_byte(const Scenario& scenario) {
    return 1 + count_of(scenario.fabric.nic.header) / count_of(scenario.fabric.nic.mtu);
}

LeastTime least_time_of(const Scenario& scenario, const Collective& collective) {
    struct Bits {
        double sent = 0;
        double received = 0;
    };
    const fabric::Topology& topology = scenario.topology();
    LeastTime least{.latency_s = to_seconds(collective.method.launch)};
    for (const CollectivePhase& phase : phases_of(collective)) {
        std::unordered_map<HostId, Bits> nics;
        std::unordered_map<HostId, Bits> nvlinks;
        for (const auto& [connection, size] : phase.transfers) {
            const bool is_local = stays_in_server(topology, connection);
            (is_local ? nvlinks[connection.from] : nics[topology.nic_owner(connection.via)]).sent +=
                size.bits();
            (is_local ? nvlinks[connection.to] : nics[topology.nic_owner(connection.to)]).received +=
                size.bits();
        }
        double seconds = to_seconds(phase.software.busy);
        for (const auto& [host, bits] : nvlinks)
            seconds = std::max(seconds, std::max(bits.sent, bits.received) / count_of(topology.nvlink.rate));
        seconds *= phase.exposed_share;
        for (const auto& [host, bits] : nics) {
            if (scenario.wiring->degree(host) == 0) continue;
            seconds = std::max(seconds, std::max(bits.sent, bits.received) * wire_bytes_per_byte(scenario) /
                                            count_of(scenario.wiring->node_rate(host)));
        }
        least.transfer_s += seconds;
        least.latency_s += to_seconds(phase.software.fill);
    }
    return least;
}

LeastTime least_time_of(const Scenario& scenario, const FlowRecord& flow) {
    const fabric::NvLink& nvlink = scenario.topology().nvlink;
    if (flow.path.empty()) return {flow.delivered.bits() / count_of(nvlink.rate), to_seconds(nvlink.delay)};
    const fabric::Path path{scenario.wiring.get(), flow.path};
    return {flow.delivered.bits() * wire_bytes_per_byte(scenario) /
                count_of(scenario.wiring->link(flow.path[0]).rate) / scenario.topology().planes,
            to_seconds(path.round_trip(std::min(flow.size, scenario.fabric.nic.mtu)))};
}

}  // namespace pcclab
