#include "fabric/partition.hpp"

#include <algorithm>
#include <numeric>

namespace pcclab::fabric {
namespace {

/// Returns for each server how many switches have servers both before it and from it on.
std::vector<std::uint32_t> leaves_split_at(const Wiring& wiring) {
    const Topology& topology = wiring.topology();
    std::vector<std::uint32_t> split(topology.servers() + 1);
    for (NodeId node = topology.hosts; node < topology.nodes(); ++node) {
        std::uint32_t first = UINT32_MAX;
        std::uint32_t last = 0;
        for (PortId port = wiring.first_port(node); port < wiring.first_port(node + 1); ++port) {
            if (topology.is_switch(wiring.peer_node(port))) continue;
            first = std::min(first, topology.server_of(wiring.peer_node(port)));
            last = std::max(last, topology.server_of(wiring.peer_node(port)));
        }
        if (first >= last) continue;
        ++split[first + 1];
        --split[last + 1];
    }
    std::partial_sum(split.begin(), split.end(), split.begin());
    return split;
}

/// A cut may move by an eighth of a share, to where it splits the fewest leaves.
std::vector<std::uint32_t> partition_servers(const Wiring& wiring, std::uint32_t processes) {
    const std::int64_t servers = wiring.topology().servers();
    const std::vector<std::uint32_t> split = leaves_split_at(wiring);
    const std::int64_t slack = servers / processes / 8;
    std::vector<std::uint32_t> owners;
    for (std::uint32_t process = 0; process < processes; ++process) {
        const std::int64_t even = divide_up(servers * (process + 1), processes);
        const auto cost = [&](std::int64_t cut) {
            return std::pair{split[static_cast<std::size_t>(cut)], std::abs(cut - even)};
        };
        std::int64_t best = even;
        for (std::int64_t cut = even - slack; cut <= std::min(servers, even + slack); ++cut)
            best = std::ranges::min(best, cut, {}, cost);
        owners.resize(static_cast<std::size_t>(best), process);
    }
    return owners;
}

}  // namespace

/// From the leaves upwards, a switch goes to the least loaded of the processes that have about the most of
/// its links. So a pod stays whole, and the spines are dealt out evenly.
std::vector<std::uint32_t> partition_devices(const Wiring& wiring, std::uint32_t processes) {
    const Topology& topology = wiring.topology();
    const auto device_of = [&](NodeId node) {
        return topology.is_switch(node) ? topology.servers() + node - topology.hosts
                                        : topology.server_of(node);
    };
    std::vector<std::uint32_t> owners = partition_servers(wiring, processes);
    std::vector<std::uint64_t> ports(processes);
    for (Endpoint port = 0; port < wiring.endpoints(); ++port)
        ++ports[owners[device_of(wiring.node_of(port))]];

    std::vector<NodeId> switches(topology.nodes() - topology.hosts);
    std::iota(switches.begin(), switches.end(), topology.hosts);
    std::ranges::stable_sort(switches, {}, [&](NodeId node) { return wiring.tier(node); });
    const std::uint32_t nobody = processes;
    owners.resize(owners.size() + switches.size(), nobody);
    for (const NodeId node : switches) {
        std::vector<std::uint32_t> links(processes + 1);
        for (PortId port = wiring.first_port(node); port < wiring.first_port(node + 1); ++port)
            ++links[owners[device_of(wiring.peer_node(port))]];
        links.pop_back();
        const std::uint32_t most = std::ranges::max(links);
        const auto cost = [&](std::uint32_t process) {
            return std::pair{3 * links[process] < 2 * most, ports[process]};
        };
        std::uint32_t best = 0;
        for (std::uint32_t process = 1; process < processes; ++process)
            best = std::ranges::min(best, process, {}, cost);
        owners[device_of(node)] = best;
        ports[best] += wiring.degree(node);
    }
    return owners;
}

}  // namespace pcclab::fabric
