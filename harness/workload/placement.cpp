#include "workload/placement.hpp"

#include <algorithm>

namespace pcclab {
namespace {

/// Bits that leave and that enter.
struct Crossing {
    double seconds_at(Rate rate) const {
        return std::max(out, in) == 0 ? 0 : std::max(out, in) / static_cast<double>(rate.bps());
    }

    double out = 0;
    double in = 0;
};

}  // namespace

std::optional<NicPair> choose_nics(const fabric::Routes& routes, const Connection& connection) {
    const fabric::Topology& topology = routes.wiring().topology();
    const HostId receiver = topology.nic_owner(connection.to);
    const auto reaches = [&](HostId gpu) {
        return gpu < topology.hosts && !routes.nearest_ports(topology.nic_owner(gpu), receiver).empty();
    };
    if (reaches(connection.via)) return NicPair{topology.nic_owner(connection.via), receiver};

    // The destination's own rail comes first.
    const HostId first = connection.from - connection.from % topology.gpus_per_server;
    for (std::uint32_t step = 0; step < topology.gpus_per_server; ++step) {
        const HostId gpu = first + (connection.to + step) % topology.gpus_per_server;
        if (reaches(gpu)) return NicPair{topology.nic_owner(gpu), receiver};
    }
    return std::nullopt;
}

JobLoad measure_load(const Job& job, const fabric::Routes& routes) {
    const fabric::Topology& topology = routes.wiring().topology();
    std::vector<Crossing> servers(topology.servers());
    std::vector<Crossing> gpus(topology.hosts);
    JobLoad load;
    job.demand([&](const Connection& connection, Bytes size) {
        const double bits = size == Flow::endless ? 0 : size.bits();
        if (stays_in_server(topology, connection)) {
            gpus[connection.from].out += bits;
            gpus[connection.to].in += bits;
            return;
        }
        if (!load.unreachable && !choose_nics(routes, connection)) load.unreachable = connection;
        servers[topology.server_of(connection.from)].out += bits;
        servers[topology.server_of(connection.to)].in += bits;
        load.network_bytes += bits / 8;
        load.uses_network = true;
        load.priorities |= fabric::bit_of(connection.priority);
    });
    if (load.unreachable) return load;
    for (std::uint32_t server = 0; server < servers.size(); ++server) {
        load.bound_s =
            std::max(load.bound_s, servers[server].seconds_at(routes.wiring().server_rate(server)));
    }
    for (const Crossing& gpu : gpus) {
        load.bound_s = std::max(load.bound_s, gpu.seconds_at(topology.nvlink.rate));
    }
    return load;
}

}  // namespace pcclab
