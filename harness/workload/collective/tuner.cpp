#include "workload/collective/tuner.hpp"

#include <algorithm>
#include <bit>

#include "routing/path.hpp"
#include "workload/collective/algorithms.hpp"

namespace pcclab {
namespace {

/// The latencies that NCCL's tuner assumes under one protocol.
struct SoftwareLatency {
    Protocol value;
    Time launch;
    Time nvlink_hop;
    Time network_hop;
};
constexpr auto ring_latency = std::to_array<SoftwareLatency>({
    {Protocol::ll, 6600ns, 600ns, 2700ns},
    {Protocol::ll128, 14us, 1900ns, 4us},
    {Protocol::simple, 8400ns, 3400ns, 14us},
});
constexpr auto tree_latency = std::to_array<SoftwareLatency>({
    {Protocol::ll, 6800ns, 600ns, 5us},
    {Protocol::ll128, 14us, 1250ns, 8500ns},
    {Protocol::simple, 8400ns, 4us, 14us},
});
/// NCCL expects this share of a ring's bandwidth from a tree.
constexpr double tree_efficiency = 0.92;

HopCount depth_of(const Collective& collective) {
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
    return servers == 1 ? HopCount{0, 1} : HopCount{1, 0};
}

Time overhead_of(const Collective& collective) {
    const bool is_tree = collective.method.algorithm == Algorithm::tree || collective.method.packing;
    const SoftwareLatency& latency =
        row_of(is_tree ? tree_latency : ring_latency, collective.method.protocol);
    const HopCount depth = depth_of(collective);
    return latency.launch + latency.nvlink_hop * depth.nvlink + latency.network_hop * depth.network;
}

/// There are two rings for each NIC of a server and at least four, or two channels to each peer. A small size
/// gets fewer.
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

/// The bandwidth that a group's collectives can count on, and the time of one hop across the network.
struct GroupLinks {
    GroupLinks(const Communicator& group, const fabric::Routes& routes) {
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

double estimate_s(const Collective& collective, const GroupLinks& links) {
    const HopCount depth = depth_of(collective);
    const double whole_s = collective.on_wire(collective.size).bits() / links.bits_per_s;
    const double overhead_s = to_seconds(collective.method.overhead);
    if (collective.method.algorithm != Algorithm::tree) {
        return overhead_s + std::max(whole_s * bus_factor(collective.operation, collective.group->size()),
                                     links.hop_s * depth.network);
    }
    const BufferPart part{collective.size, collective.method.channels, 0};
    const double chunk_s =
        whole_s * std::min(1.0, chunked_work(collective, part, depth.hops()).chunk.bits() / part.size.bits());
    return overhead_s + 2 * whole_s / tree_efficiency + (links.hop_s + chunk_s) * depth.network;
}

std::vector<Algorithm> algorithms_for(const Collective& collective, const CollectiveTuning& tuning) {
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

CollectiveMethod choose_method(const Collective& collective, const CollectiveTuning& tuning,
                               const fabric::Routes& routes) {
    std::vector<Protocol> protocols{
        is_direct(collective.operation) ? Protocol::simple : tuning.protocol.value_or(Protocol::simple)};
    if (tuning.software_latency && !tuning.protocol && !is_direct(collective.operation)) {
        protocols.insert(protocols.end(), {Protocol::ll128, Protocol::ll});
    }
    std::vector<Collective> candidates;
    for (const Algorithm algorithm : algorithms_for(collective, tuning)) {
        for (const Protocol protocol : protocols) {
            Collective& candidate = candidates.emplace_back(collective);
            candidate.method = {algorithm, protocol,
                                tuning.channels != 0 ? tuning.channels : channels_for(collective)};
            candidate.method.packing = tuning.packing;
            if (tuning.software_latency) candidate.method.overhead = overhead_of(candidate);
        }
    }
    if (candidates.size() == 1) return candidates[0].method;
    const GroupLinks links{*collective.group, routes};
    return std::ranges::min_element(candidates, {},
                                    [&](const Collective& candidate) { return estimate_s(candidate, links); })
        ->method;
}

}  // namespace pcclab
