#include "experiment/topology-search/traffic_model.hpp"

#include <numeric>

#include "workload/placement.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr Bytes each_gpu = 1_GB;
constexpr std::uint32_t ring_channels = 4, send_channels = 2, widest_ep = 256;

std::vector<HostId> every(std::uint32_t stride, HostId first, std::uint32_t count) {
    std::vector<HostId> hosts(count);
    for (std::uint32_t i = 0; i < count; ++i) hosts[i] = first + i * stride;
    return hosts;
}

/// Returns the seconds for which each port is busy, followed by those of each GPU's NVLink, out and in.
std::vector<double> busy_times(const Routes& routes, std::span<const CollectivePhase::Transfer> transfers) {
    const Wiring& wiring = routes.wiring();
    const Topology& topology = wiring.topology();
    std::vector<double> busy(wiring.ports() + 2 * std::size_t{topology.hosts});
    const Connection* known = nullptr;
    std::optional<NicPair> nics;
    std::vector<EndpointPair> ports;
    for (const auto& [connection, size] : transfers) {
        const auto cross_nvlink = [&, bits = size.bits()](HostId from, HostId to) {
            for (const std::uint32_t way : {2 * from, 2 * to + 1})
                busy[wiring.ports() + way] += bits / 1e9 / topology.nvlink.rate.gbps();
        };
        if (stays_in_server(topology, connection)) {
            cross_nvlink(connection.from, connection.to);
            continue;
        }
        if (known == nullptr || known->via != connection.via || known->to != connection.to) {
            known = &connection;
            nics = choose_nics(routes, connection);
            if (!nics) return std::vector<double>(busy.size(), INFINITY);
            ports = routes.nearest_ports(nics->sender, nics->receiver);
        }
        if (nics->sender != topology.nic_owner(connection.from)) cross_nvlink(connection.from, nics->sender);
        if (nics->receiver != topology.nic_owner(connection.to)) cross_nvlink(nics->receiver, connection.to);
        const EndpointPair ends = ports[connection.turn % ports.size()];
        const std::uint64_t label = mix(connection.from, connection.id);
        for (PortId port = ends.source;;) {
            busy[port] += size.bits() / 1e9 / wiring.link(port).rate.gbps();
            if (wiring.peer(port) == ends.destination) break;
            const NodeId node = wiring.peer_node(port);
            const std::span<const LocalPort> next = routes.next_hops(node, ends.destination);
            port =
                wiring.first_port(node) +
                next[ecmp_choice(ecmp_salt(1, node), ends, label, static_cast<std::uint32_t>(next.size()))];
        }
    }
    return busy;
}

}  // namespace

TrafficModel::TrafficModel(const Topology& topology)
    : hosts_(topology.hosts), gpus_per_server_(topology.gpus_per_server) {
    const std::uint32_t servers = hosts_ / gpus_per_server_;
    for (const std::uint32_t stages : {4U, 8U, 16U}) {
        if (servers >= 2 * stages) layouts_.push_back(lay_out(topology, stages));
    }
    if (layouts_.empty()) layouts_.push_back(lay_out(topology, servers >= 4 ? 2 : 1));

    for (HostId first = 0; first + 1 < hosts_; first += widest_ep) {
        const Communicator group{0, 0, every(1, first, std::min(widest_ep, hosts_ - first)), topology, {}};
        for (const HostId from : group.hosts()) {
            for (const HostId to : group.hosts()) {
                if (from != to) ep_.push_back({group.connection(0, from, to), each_gpu.share(group.size())});
            }
        }
    }
    // Sorting brings together the transfers that share their NICs, so that those are chosen once.
    std::ranges::stable_sort(ep_, {}, [](const CollectivePhase::Transfer& one) {
        return std::pair{one.connection.via, one.connection.to};
    });
}

TrafficModel::TrainingLayout TrafficModel::lay_out(const Topology& topology, std::uint32_t stages) const {
    const std::uint32_t replicas = hosts_ / gpus_per_server_ / stages;
    const std::uint32_t stage_size = replicas * gpus_per_server_;
    TrainingLayout layout;
    for (std::uint32_t index = 0; replicas > 1 && index < stages * gpus_per_server_; ++index) {
        const HostId first = index / gpus_per_server_ * stage_size + index % gpus_per_server_;
        const Communicator group{0, 1, every(gpus_per_server_, first, replicas), topology, {}};
        const std::vector<CollectivePhase> phases =
            phases_of({Operation::allreduce,
                       each_gpu,
                       &group,
                       {Algorithm::halving_doubling, Protocol::simple, ring_channels}});
        layout.dp_phases.resize(phases.size());
        for (std::size_t i = 0; i < phases.size(); ++i)
            layout.dp_phases[i].insert(layout.dp_phases[i].end(), phases[i].transfers.begin(),
                                       phases[i].transfers.end());
    }
    for (HostId host = 0; host + stage_size < stages * stage_size; ++host) {
        const Communicator pair{0, 2, {host, host + stage_size}, topology, {}};
        for (std::uint32_t part = 0; part < 2 * send_channels; ++part) {
            const std::uint32_t way = part / send_channels;
            layout.pp.push_back(
                {pair.connection(part % send_channels, pair.hosts()[way], pair.hosts()[1 - way]),
                 each_gpu / send_channels});
        }
    }
    return layout;
}

TrafficTimes TrafficModel::time_on(const Routes& routes) const {
    TrafficTimes times{.ep_s = std::ranges::max(busy_times(routes, ep_))};
    const auto bits_of = [](double total, const Transfers& phase) { return total + phase[0].size.bits(); };
    const auto count = static_cast<double>(layouts_.size());
    for (const TrainingLayout& layout : layouts_) {
        const std::vector<double> pp = busy_times(routes, layout.pp);
        const double dp_bits =
            std::accumulate(layout.dp_phases.begin(), layout.dp_phases.end(), 0.0, bits_of);
        times.pp_s += std::ranges::max(pp) / count;
        for (const Transfers& phase : layout.dp_phases) {
            std::vector<double> busy = busy_times(routes, phase);
            times.dp_s += std::ranges::max(busy) / count;
            // The pipeline's sends are spread over all the phases.
            for (std::size_t link = 0; link < busy.size(); ++link)
                busy[link] += pp[link] * phase[0].size.bits() / dp_bits;
            times.mixed_s += std::ranges::max(busy) / count;
        }
    }
    return times;
}

}  // namespace pcclab
