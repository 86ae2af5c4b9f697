#include "workload/collective/phases.hpp"

namespace pcclab {
namespace {

void add_lane(Phase& phase, const Collective& collective, const Lane& lane) {
    if (lane.out.empty()) return;
    if (phase.transfers.empty()) {
        phase.fills = lane.stages == 1;
        phase.slice_share = lane.slice(0).size.bits() / lane.share.bits();
        const auto messages =
            static_cast<std::int64_t>(lane.slices() / lane.stages * std::max(1U, lane.stages - 1));
        phase.windows = divide_up(messages, lane.slots);
    }
    for (const Connection& connection : lane.out) {
        phase.transfers.push_back({connection, collective.on_wire(lane.sent())});
        if (collective.method.algorithm == Algorithm::ring || collective.method.algorithm == Algorithm::tree)
            continue;
        const bool local = collective.group->seat_of(connection.from).server ==
                           collective.group->seat_of(connection.to).server;
        const std::uint32_t hops = std::max(1U, lane.stages - 1);
        if (!local) {
            phase.depth = {hops, 0};
        } else if (phase.depth.network == 0) {
            phase.depth = {0, hops};
        }
    }
}

}  // namespace

std::vector<Phase> phases_of(const Collective& collective) {
    // The batches of sends and receives only limit how many are in flight.
    const bool direct = is_direct(collective.operation);
    std::vector<Phase> phases(direct ? 1 : collective.batches());
    for (const HostId host : collective.group->hosts()) {
        for (std::uint32_t channel = 0; channel < collective.channels(); ++channel) {
            for (std::uint32_t batch = 0; batch < collective.batches(); ++batch) {
                for (const Lane& lane : collective.batch(host, channel, batch)) {
                    add_lane(phases[direct ? 0 : batch], collective, lane);
                }
            }
        }
    }
    if (collective.method.algorithm == Algorithm::ring) phases[0].depth = ring_depth(collective);
    if (collective.method.algorithm == Algorithm::tree) phases[0].depth = tree_depth(*collective.group);
    if (collective.method.packing) phases[0].depth = packed_depth(collective);
    std::erase_if(phases, [](const Phase& phase) { return phase.transfers.empty(); });
    return phases;
}

}  // namespace pcclab
