#include "workload/placement.hpp"

namespace pcclab {

std::optional<NicPair> choose_nics(const fabric::Routes& routes, const Connection& connection) {
    const fabric::Topology& topology = routes.wiring().topology();
    const std::uint32_t gpus = topology.gpus_per_server;
    const auto in_server_of = [&](HostId host, std::uint32_t place) {
        return host - host % gpus + place % gpus;
    };
    for (std::uint32_t shift = 0; shift < gpus; ++shift) {
        const HostId receiver = in_server_of(connection.to, connection.to + shift);
        // The NIC that was asked for is tried first, and then the one on the receiver's rail.
        for (std::uint32_t step = 0; step <= gpus && receiver < topology.hosts; ++step) {
            const HostId sender =
                step == 0 ? connection.via : in_server_of(connection.from, receiver + step - 1);
            const NicPair nics{topology.nic_owner(sender), topology.nic_owner(receiver)};
            if (sender < topology.hosts && !routes.nearest_ports(nics.sender, nics.receiver).empty())
                return nics;
        }
    }
    return std::nullopt;
}

}  // namespace pcclab
