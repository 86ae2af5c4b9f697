#include "workload/collective/tuner.hpp"

#include <algorithm>

#include "routing/path.hpp"
#include "workload/collective/algorithms.hpp"
#include "workload/collective/nccl_model.hpp"
#include "workload/exchange/token_routing.hpp"

namespace pcclab {
namespace {

/// The links that a group's collectives can count on.
GroupLinks links_of(const Communicator& group, const fabric::Routes& routes) {
    const fabric::Topology& topology = routes.wiring().topology();
    GroupLinks links{.nvlink = topology.nvlink.rate};
    if (group.servers().size() == 1) return links;
    const HostId first = topology.nic_owner(group.servers().front()[0]);
    links.nic = routes.wiring().node_rate(first);
    const auto ends = routes.nearest_ports(first, topology.nic_owner(group.servers().back()[0]));
    if (ends.empty()) return links;
    const fabric::Path path = fabric::Path::any(routes, ends[0]);
    links.path = Rate{std::ssize(ends) * path.bottleneck().bps()};
    links.hop = path.round_trip({}) / 2;
    return links;
}

/// The estimate where kernels take no time. It is for a ring or a tree.
double link_estimate_s(const Collective& collective, const GroupLinks& links) {
    // NCCL expects this share of a ring's bandwidth from a tree.
    constexpr double tree_efficiency = 0.92;
    const Communicator& group = *collective.group;
    double bits_per_s = group.widest() > 1 ? static_cast<double>(links.nvlink.bps()) : INFINITY;
    if (links.path != Rate{})
        bits_per_s = std::min(bits_per_s, static_cast<double>(links.path.bps()) * group.nics());
    const double whole_s = collective.on_wire(collective.size).bits() / bits_per_s;
    const double hop_s = to_seconds(links.hop);
    if (collective.method.algorithm != Algorithm::tree)
        return std::max(whole_s * bus_factor(collective.operation, group.size()),
                        hop_s * ring_depth(collective).network);
    const HopCount depth = tree_depth(group);
    const BufferPart part{collective.size, collective.method.channels, 0};
    const double chunk_s =
        whole_s * std::min(1.0, chunked_work(collective, part, depth.hops()).chunk.bits() / part.size.bits());
    return 2 * whole_s / tree_efficiency + (hop_s + chunk_s) * depth.network;
}

/// Where kernels take no time, there are two rings for each GPU of a server and at least four, or two
/// channels to each peer. A small size gets fewer.
void size_without_gpu(Collective& collective, const NcclSettings& nccl) {
    const Communicator& group = *collective.group;
    CollectiveMethod& method = collective.method;
    if (is_direct(collective.operation)) {
        const bool needs_one =
            group.size() > 2 * method.p2p_channels || size_to_each_peer(collective) <= least_slice;
        method.channels = nccl.channels_per_net_peer.value_or(needs_one ? 1 : 2);
        method.p2p_channels = p2p_channels_of(limit_channels(method.p2p_channels, nccl), nccl);
        method.slot = std::min(nccl.p2p_net_chunk, slot_payload(Protocol::simple, nccl));
        return;
    }
    method.channels = static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(collective.size.count() / least_slice.count(), 1,
                                 limit_channels(std::max(2 * group.widest(), 4U), nccl)));
    method.slot = slot_payload(method.protocol, nccl);
}

/// The kernels' own time is a guess, which stands for a launch, a barrier of all their threads, and the first
/// write. They copy at the rate of the GPU's memory.
CollectiveMethod method_of_exchange(const Collective& collective, const Gpu* gpu) {
    constexpr Time kernel_time = 10us;
    const TokenRouting& routing = *collective.routing;
    const bool is_normal = routing.exchange().mode == ExchangeMode::normal;
    CollectiveMethod method{.algorithm = Algorithm::deepep,
                            .channels = is_normal ? routing.exchange().channels
                                                  : std::min(routing.experts_on_rank(), max_channels)};
    if (gpu == nullptr) return method;
    method.launch = kernel_time;
    method.kernel.copy = gpu->memory;
    return method;
}

class Tuner {
public:
    Tuner(const Collective& collective, const CollectiveTuning& tuning, const fabric::Routes& routes)
        : collective_(collective),
          group_(*collective.group),
          tuning_(tuning),
          links_(links_of(group_, routes)) {
        if (tuning.gpu != nullptr) model_.emplace(group_, links_, *tuning.gpu, tuning.nccl);
    }

    CollectiveMethod choose() const {
        Collective best = collective_;
        double least_s = INFINITY;
        for (const Algorithm algorithm : algorithms()) {
            for (const Protocol protocol : protocols(algorithm)) {
                Collective candidate = collective_;
                candidate.method = {.algorithm = algorithm, .protocol = protocol, .packing = tuning_.packing};
                if (!model_) size_without_gpu(candidate, tuning_.nccl);
                if (tuning_.channels != 0) candidate.method.channels = tuning_.channels;
                const double seconds =
                    model_ ? model_->estimate_s(candidate) : link_estimate_s(candidate, links_);
                if (seconds >= least_s && least_s != INFINITY) continue;
                least_s = seconds;
                best = std::move(candidate);
            }
        }
        if (model_) model_->complete(best, tuning_.channels);
        best.method.kernel.stagger = stagger_of(best);
        return best.method;
    }

private:
    /// Real channels do not stay in step. If they did, a NIC would finish all their slices together and then
    /// idle, and rings would take up to half as long again as measured ones. So they take the proxy and the
    /// NIC in turn.
    Time stagger_of(const Collective& collective) const {
        if (collective.method.algorithm != Algorithm::ring || is_chain(collective.operation) ||
            links_.nic == Rate{})
            return {};
        const Bytes slice = collective.batch(group_.hosts()[0], 0, 0)[0].slice(0).size;
        return std::max(collective.method.kernel.stagger, links_.nic.time_for(collective.on_wire(slice)));
    }

    bool can_run(Algorithm algorithm) const {
        const Operation operation = collective_.operation;
        const bool has_one_server = group_.servers().size() == 1;
        switch (algorithm) {
        case Algorithm::ring:
            return true;
        case Algorithm::nvls:
            return model_ && model_->has_nvls() && has_one_server && !has_root(operation);
        case Algorithm::nvls_tree:
            return model_ && model_->has_nvls() && !has_one_server && operation == Operation::allreduce;
        case Algorithm::pat:
            return group_.widest() == 1 && is_shared_out(operation);
        case Algorithm::hierarchical:
            return operation == Operation::allreduce && group_.is_even();
        default:
            return operation == Operation::allreduce;
        }
    }

    /// Returns whether the tuner considers an algorithm that the job has not named.
    bool is_on(Algorithm algorithm) const {
        const NcclSettings& nccl = tuning_.nccl;
        if (!nccl.algorithms.allows(collective_.operation, algorithm)) return false;
        if (uses_nvls(algorithm)) {
            return nccl.nvls && nccl.version >= (algorithm == Algorithm::nvls ? 17 : 18) &&
                   nccl.protocols.allows(collective_.operation, Protocol::simple) && is_simple_or_free();
        }
        const bool has_ring = nccl.algorithms.allows(collective_.operation, Algorithm::ring);
        if (algorithm == Algorithm::pat) {
            return nccl.pat && nccl.version >= 23 && (model_ || !has_ring) &&
                   nccl.protocols.allows(collective_.operation, Protocol::simple) && is_simple_or_free();
        }
        return algorithm == Algorithm::ring || model_ || group_.servers().size() > 1 || !has_ring;
    }

    bool is_simple_or_free() const { return tuning_.protocol.value_or(Protocol::simple) == Protocol::simple; }

    std::vector<Algorithm> algorithms() const {
        if (is_direct(collective_.operation)) return {Algorithm::direct};
        if (tuning_.algorithm) return {can_run(*tuning_.algorithm) ? *tuning_.algorithm : Algorithm::ring};
        std::vector all{Algorithm::ring, Algorithm::tree, Algorithm::nvls, Algorithm::nvls_tree,
                        Algorithm::pat};
        std::erase_if(all, [&](Algorithm algorithm) { return !can_run(algorithm) || !is_on(algorithm); });
        return all.empty() ? std::vector{Algorithm::ring} : all;
    }

    std::vector<Protocol> protocols(Algorithm algorithm) const {
        if (algorithm == Algorithm::direct || algorithm == Algorithm::pat || uses_nvls(algorithm))
            return {Protocol::simple};
        if (tuning_.protocol) return {*tuning_.protocol};
        std::vector all{Protocol::simple, Protocol::ll128, Protocol::ll};
        std::erase_if(all, [&](Protocol protocol) {
            return !tuning_.nccl.protocols.allows(collective_.operation, protocol);
        });
        // LL128 rests on NVLink's 128-byte stores, so over PCIe NCCL uses it only if it is asked to.
        if (model_ && tuning_.gpu->link == GpuLink::pcie && group_.widest() > 1 &&
            all.size() == protocol_names.size())
            std::erase(all, Protocol::ll128);
        if (all.empty()) return {Protocol::simple};
        if (!model_) all.resize(1);
        return all;
    }

    const Collective& collective_;
    const Communicator& group_;
    const CollectiveTuning& tuning_;
    GroupLinks links_;
    std::optional<NcclModel> model_;
};

}  // namespace

CollectiveMethod choose_method(const Collective& collective, const CollectiveTuning& tuning,
                               const fabric::Routes& routes) {
    if (is_exchange(collective.operation)) return method_of_exchange(collective, tuning.gpu);
    return Tuner{collective, tuning, routes}.choose();
}

}  // namespace pcclab
