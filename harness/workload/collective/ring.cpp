// Rings, the chains that are cut from them, and the hierarchical AllReduce that is three of them.
#include "workload/collective/algorithms.hpp"

namespace pcclab {
namespace {

/// One rank's passage round a ring of `ranks`, in which it is at `position`.
Lane circling_lane(const Collective& collective, Operation operation, Part block, std::uint32_t ranks,
                   std::uint32_t position) {
    Lane lane = slotted_lane(collective, block);
    if (collective.method.protocol == Protocol::simple) {
        // A chunk is four slots, and goes as two slices.
        lane.chunk = lane.chunk * 4;
        lane.slices_per_chunk = block.size > least_slice ? 2 : 1;
        lane.slots /= 2;
    }
    lane.stages = operation == Operation::allreduce ? 2 * ranks - 1 : ranks;
    lane.reducing_stages = operation == Operation::allgather ? 0 : ranks;
    lane.blocks = ranks;
    lane.first_block = position;
    return lane;
}

/// A channel's share of each rank's block. The channel's blocks lie together.
Part block_of(const Collective& collective, std::uint32_t channel) {
    Part block{collective.size.share(collective.group->size()), collective.method.channels, channel};
    block.offset = block.offset * collective.group->size();
    return block;
}

/// A ring takes each server's GPUs together. Each channel enters a server at another GPU, and both enters and
/// leaves through that GPU's NIC, so it stays on one rail.
class Ring {
public:
    Ring(const Communicator& group, std::uint32_t channel)
        : group_(group), servers_(group.servers()), channel_(channel) {}

    std::uint32_t position_of(HostId host) const {
        const Communicator::Seat seat = group_.seat_of(host);
        const std::size_t width = servers_[seat.server].size();
        return seat.ranks_before +
               static_cast<std::uint32_t>((seat.local + width - channel_ % width) % width);
    }

    Connection out_of(HostId host) const {
        const Communicator::Seat seat = group_.seat_of(host);
        if (host == last_of(seat.server)) {
            return group_.connection(Pattern::ring, channel_, host, at(seat.server + 1, 0),
                                     at(seat.server, 0));
        }
        const std::vector<HostId>& gpus = servers_[seat.server];
        return group_.connection(Pattern::ring, channel_, host, gpus[(seat.local + 1) % gpus.size()], host);
    }

    Connection into(HostId host) const {
        const Communicator::Seat seat = group_.seat_of(host);
        const std::vector<HostId>& gpus = servers_[seat.server];
        return out_of(host == at(seat.server, 0) ? last_of(seat.server + servers_.size() - 1)
                                                 : gpus[(seat.local + gpus.size() - 1) % gpus.size()]);
    }

private:
    HostId at(std::size_t server, std::size_t position) const {
        const std::vector<HostId>& gpus = servers_[server % servers_.size()];
        return gpus[(channel_ + position) % gpus.size()];
    }
    HostId last_of(std::size_t server) const {
        return at(server, servers_[server % servers_.size()].size() - 1);
    }

    const Communicator& group_;
    const std::vector<std::vector<HostId>>& servers_;
    std::uint32_t channel_;
};

/// The ring, cut before the root of a Broadcast or after that of a Reduce.
Lane chain_lane(const Collective& collective, const Ring& ring, HostId host, std::uint32_t channel) {
    const HostId root = collective.group->hosts()[collective.root];
    const bool reduces = collective.operation == Operation::reduce;
    Lane lane = slotted_lane(collective, {collective.size, collective.method.channels, channel},
                             ring_depth(collective).hops());
    const Connection in = ring.into(host);
    const Connection out = ring.out_of(host);
    if ((reduces ? in.from : in.to) != root) lane.in = {in};
    if ((reduces ? out.from : out.to) != root) lane.out = {out};
    lane.reducing_stages = reduces ? 1 : 0;
    return lane;
}

}  // namespace

std::vector<Lane> ring_lanes(const Collective& collective, HostId host, std::uint32_t channel) {
    const Ring ring{*collective.group, channel};
    if (is_chain(collective.operation)) return {chain_lane(collective, ring, host, channel)};
    Lane lane = circling_lane(collective, collective.operation, block_of(collective, channel),
                              collective.group->size(), ring.position_of(host));
    lane.in = {ring.into(host)};
    lane.out = {ring.out_of(host)};
    return {lane};
}

Depth ring_depth(const Collective& collective) {
    const Communicator& group = *collective.group;
    const std::uint32_t hops = (collective.operation == Operation::allreduce ? 2 : 1) * (group.size() - 1);
    const std::int64_t servers = std::ssize(group.servers());
    if (is_chain(collective.operation) && collective.method.channels == 1 && collective.root == 0) {
        return {static_cast<std::uint32_t>(servers - 1), group.size() - static_cast<std::uint32_t>(servers)};
    }
    const auto network =
        static_cast<std::uint32_t>(servers == 1 ? 0 : divide_up(hops * servers, group.size()));
    return {network, hops - network};
}

/// A ReduceScatter in each server, an AllReduce along each rail, and an AllGather in each server.
std::vector<Lane> hierarchical_lanes(const Collective& collective, HostId host, std::uint32_t channel,
                                     std::uint32_t batch) {
    const Communicator& group = *collective.group;
    const Communicator::Seat seat = group.seat_of(host);
    const auto servers = static_cast<std::uint32_t>(group.servers().size());
    const bool on_rail = batch == 1;
    const std::uint32_t ranks = on_rail ? servers : group.widest();
    if (ranks == 1) return {};

    const std::uint32_t position = on_rail ? seat.server : seat.local;
    const std::uint32_t reduced_here = (seat.local + 1) % group.widest();
    Part block = block_of(collective, channel);
    if (on_rail) {
        block.offset += block.size * servers * reduced_here;
    } else {
        block.size = block.size * servers;
    }
    constexpr std::array operations{Operation::reducescatter, Operation::allreduce, Operation::allgather};
    Lane lane =
        circling_lane(collective, operations[batch], block, ranks, batch == 2 ? reduced_here : position);
    const auto at = [&](std::uint32_t index) {
        return on_rail ? group.servers()[index % ranks][seat.local]
                       : group.servers()[seat.server][index % ranks];
    };
    const HostId previous = at(position + ranks - 1);
    lane.in = {group.connection(Pattern::phased, channel, previous, host, previous)};
    lane.out = {group.connection(Pattern::phased, channel, host, at(position + 1), host)};
    return {lane};
}

}  // namespace pcclab
