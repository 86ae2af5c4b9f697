#include "workload/collective/tuner.hpp"

#include <algorithm>
#include <bit>

#include "routing/path.hpp"
#include "workload/collective/algorithms.hpp"

namespace pcclab {
namespace {

/// The latencies that NCCL's tuner assumes, by protocol.
struct SoftwareLatency {
    std::array<Time, 3> launch;
    std::array<Time, 3> nvlink_hop;
    std::array<Time, 3> network_hop;
};
constexpr SoftwareLatency ring_latency{{6600ns, 14us, 8400ns}, {600ns, 1900ns, 3400ns}, {2700ns, 4us, 14us}};
constexpr SoftwareLatency tree_latency{{6800ns, 14us, 8400ns}, {600ns, 1250ns, 4us}, {5us, 8500ns, 14us}};
/// NCCL expects this share of a ring's bandwidth from a tree.
constexpr double tree_efficiency = 0.92;

Depth depth_of(const Collective& collective) {
    const Communicator& group = *collective.group;
    const auto servers = static_cast<std::uint32_t>(group.servers().size());
    const auto exchanges = [](std::uint32_t ranks) {
        return 2 * static_cast<std::uint32_t>(std::bit_width(ranks - 1));
    };
    switch (collective.method.algorithm) {
    case Algorithm::ring:
        return ring_depth(collective);
    case Algorithm::tree:
        return tree_depth(group);
    case Algorithm::halving_doubling:
        return {exchanges(servers), exchanges(group.widest())};
    case Algorithm::hierarchical:
        return {2 * (servers - 1), 2 * (group.widest() - 1)};
    case Algorithm::tree_packing:
        return packed_depth(collective);
    case Algorithm::direct:
        break;
    }
    return servers == 1 ? Depth{0, 1} : Depth{1, 0};
}

Time overhead_of(const Collective& collective) {
    const SoftwareLatency& table = collective.method.algorithm == Algorithm::tree || collective.method.packing
                                       ? tree_latency
                                       : ring_latency;
    const auto protocol = static_cast<std::size_t>(collective.method.protocol);
    const Depth depth = depth_of(collective);
    return table.launch[protocol] + table.nvlink_hop[protocol] * depth.nvlink +
           table.network_hop[protocol] * depth.network;
}

/// Two rings for each NIC of a server and at least four, or two channels to each peer; fewer for a small
/// size.
std::uint32_t channels_for(const Collective& collective) {
    const Communicator& group = *collective.group;
    if (is_direct(collective.operation)) {
        const Bytes each =
            is_shared_out(collective.operation) ? collective.size.share(group.size()) : collective.size;
        return group.size() > 2 * p2p_channels || each <= least_slice ? 1 : 2;
    }
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(
        collective.size.count() / least_slice.count(), 1, std::clamp(2 * group.widest(), 4U, max_channels)));
}

/// What a group's collectives can count on.
struct Reach {
    Reach(const Communicator& group, const fabric::Routes& routes) {
        const fabric::Topology& topology = routes.wiring().topology();
        bits_per_s = group.widest() > 1 ? static_cast<double>(topology.nvlink.rate.bps()) : INFINITY;
        if (group.servers().size() == 1) return;
        const auto ends = routes.nearest_ports(topology.nic_owner(group.servers().front()[0]),
                                               topology.nic_owner(group.servers().back()[0]));
        if (ends.empty()) return;
        const fabric::Path path = fabric::Path::any(routes, ends[0]);
        const auto ports =
            static_cast<double>(ends.size()) * std::max(1U, group.widest() / topology.gpus_per_nic);
        bits_per_s = std::min(bits_per_s, ports * static_cast<double>(path.bottleneck().bps()));
        hop_s = to_seconds(path.round_trip({})) / 2;
    }

    double bits_per_s;
    double hop_s = 0;
};

double estimate_s(const Collective& collective, const Reach& reach) {
    const Depth depth = depth_of(collective);
    const double whole_s = collective.on_wire(collective.size).bits() / reach.bits_per_s;
    const double overhead_s = to_seconds(collective.method.overhead);
    if (collective.method.algorithm != Algorithm::tree) {
        return overhead_s + std::max(whole_s * bus_factor(collective.operation, collective.group->size()),
                                     reach.hop_s * depth.network);
    }
    const Part part{collective.size, collective.method.channels, 0};
    const double chunk_s =
        whole_s * std::min(1.0, slotted_lane(collective, part, depth.hops()).chunk.bits() / part.size.bits());
    return overhead_s + 2 * whole_s / tree_efficiency + (reach.hop_s + chunk_s) * depth.network;
}

std::vector<Algorithm> candidates(const Collective& collective, const Tuning& tuning) {
    if (is_direct(collective.operation)) return {Algorithm::direct};
    if (collective.operation != Operation::allreduce ||
        (tuning.algorithm == Algorithm::hierarchical && !collective.group->is_even())) {
        return {Algorithm::ring};
    }
    if (tuning.algorithm) return {*tuning.algorithm};
    if (collective.group->servers().size() == 1) return {Algorithm::ring};
    return {Algorithm::ring, Algorithm::tree};
}

}  // namespace

Method choose_method(const Collective& collective, const Tuning& tuning, const fabric::Routes& routes) {
    std::vector<Protocol> protocols{
        is_direct(collective.operation) ? Protocol::simple : tuning.protocol.value_or(Protocol::simple)};
    if (tuning.software_latency && !tuning.protocol && !is_direct(collective.operation)) {
        protocols.insert(protocols.end(), {Protocol::ll128, Protocol::ll});
    }
    std::vector<Collective> trials;
    for (const Algorithm algorithm : candidates(collective, tuning)) {
        for (const Protocol protocol : protocols) {
            Collective& trial = trials.emplace_back(collective);
            trial.method = {algorithm, protocol,
                            tuning.channels != 0 ? tuning.channels : channels_for(collective)};
            trial.method.packing = tuning.packing;
            if (tuning.software_latency) trial.method.overhead = overhead_of(trial);
        }
    }
    if (trials.size() == 1) return trials[0].method;
    const Reach reach{*collective.group, routes};
    return std::ranges::min_element(trials, {},
                                    [&](const Collective& trial) { return estimate_s(trial, reach); })
        ->method;
}

}  // namespace pcclab
