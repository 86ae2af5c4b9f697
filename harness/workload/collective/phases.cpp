#include "workload/collective/phases.hpp"

namespace pcclab {
namespace {

void add_work(CollectivePhase& phase, const Collective& collective, const ChannelWork& work) {
    if (work.out.empty()) return;
    if (phase.transfers.empty()) {
        phase.fills = work.steps == 1;
        phase.slice_share = work.slice(0).size.bits() / work.share.bits();
        const auto messages =
            static_cast<std::int64_t>(work.slices() / work.steps * std::max(1U, work.steps - 1));
        phase.windows = divide_up(messages, work.slots);
    }
    for (const Connection& connection : work.out) {
        phase.transfers.push_back({connection, collective.on_wire(work.sent())});
        if (collective.method.algorithm == Algorithm::ring || collective.method.algorithm == Algorithm::tree)
            continue;
        const bool local = collective.group->location_of(connection.from).server ==
                           collective.group->location_of(connection.to).server;
        const std::uint32_t hops = std::max(1U, work.steps - 1);
        if (!local) {
            phase.depth = {hops, 0};
        } else if (phase.depth.network == 0) {
            phase.depth = {0, hops};
        }
    }
}

}  // namespace

std::vector<CollectivePhase> phases_of(const Collective& collective) {
    // The batches of sends and receives only limit how many are in flight.
    const bool direct = is_direct(collective.operation);
    std::vector<CollectivePhase> phases(direct ? 1 : collective.batches());
    for (const HostId host : collective.group->hosts()) {
        for (std::uint32_t channel = 0; channel < collective.channels(); ++channel) {
            for (std::uint32_t batch = 0; batch < collective.batches(); ++batch) {
                for (const ChannelWork& work : collective.batch(host, channel, batch)) {
                    add_work(phases[direct ? 0 : batch], collective, work);
                }
            }
        }
    }
    if (collective.method.algorithm == Algorithm::ring) phases[0].depth = ring_depth(collective);
    if (collective.method.algorithm == Algorithm::tree) phases[0].depth = tree_depth(*collective.group);
    if (collective.method.packing) phases[0].depth = packed_depth(collective);
    std::erase_if(phases, [](const CollectivePhase& phase) { return phase.transfers.empty(); });
    return phases;
}

}  // namespace pcclab
