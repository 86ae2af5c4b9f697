#include "workload/collective.hpp"

#include <algorithm>
#include <bit>

namespace pcclab {
namespace {

// NCCL's defaults: a 4 MiB buffer of eight slots for each connection.
constexpr Bytes ring_chunk = 2_MiB;
constexpr std::uint32_t ring_slots = 4;
constexpr Bytes least_slice = 32_KiB;
constexpr Bytes p2p_chunk = 128_KiB;
constexpr std::uint32_t p2p_slots = 8;
constexpr std::uint32_t p2p_channels = 16;
constexpr std::uint32_t rounds_per_batch = 8;
constexpr std::uint32_t slots_per_batch = 16;

/// Two rings for each NIC of a server and at least four; fewer for a small message.
std::uint32_t ring_channels(const Collective& collective) {
    const Communicator& group = *collective.group;
    if (group.tuning().channels != 0) return group.tuning().channels;
    const std::int64_t useful = collective.size.count() / least_slice.count();
    return static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(useful, 1, std::clamp(2 * group.widest(), 4U, max_channels)));
}

/// Part `index` of `parts` that differ by at most a byte.
Bytes part_of(Bytes whole, std::uint32_t parts, std::uint32_t index) {
    return (whole + Bytes{parts - 1 - index}) / parts;
}

/// A ring takes each server's GPUs together. Each channel enters a server at another GPU, and both enters and
/// leaves through that GPU's NIC, so it stays on one rail.
std::vector<Lane> ring_batch(const Collective& collective, HostId host, std::uint32_t channel) {
    const Communicator& group = *collective.group;
    const auto& servers = group.servers();
    const auto at = [&](std::size_t server, std::size_t position) {
        const std::vector<HostId>& gpus = servers[server % servers.size()];
        return gpus[(channel + position) % gpus.size()];
    };
    const auto last_of = [&](std::size_t server) {
        return at(server, servers[server % servers.size()].size() - 1);
    };
    const auto edge_from = [&](HostId from) {
        const Communicator::Seat seat = group.seat_of(from);
        if (from == last_of(seat.server)) {
            return group.connection(false, channel, from, at(seat.server + 1, 0), at(seat.server, 0));
        }
        const std::vector<HostId>& gpus = servers[seat.server];
        return group.connection(false, channel, from, gpus[(seat.local + 1) % gpus.size()], from);
    };
    const Communicator::Seat seat = group.seat_of(host);
    const std::vector<HostId>& gpus = servers[seat.server];
    const HostId previous = host == at(seat.server, 0) ? last_of(seat.server + servers.size() - 1)
                                                       : gpus[(seat.local + gpus.size() - 1) % gpus.size()];

    const Bytes share = part_of(collective.size.share(group.size()), ring_channels(collective), channel);
    if (share == Bytes{}) return {};
    return {{edge_from(previous), edge_from(host), share, ring_chunk, share > least_slice ? 2U : 1U,
             collective.steps() + 1, ring_slots}};
}

/// The offsets 0 to count - 1 in NCCL's order: triangular numbers modulo a power of two.
std::vector<std::uint32_t> offsets(std::uint32_t count) {
    const std::uint32_t modulus = std::bit_ceil(count);
    std::vector<std::uint32_t> order;
    for (std::uint32_t step = 0, offset = 0; step < modulus; offset = (offset + ++step) % modulus) {
        if (offset < count) order.push_back(offset);
    }
    return order;
}

/// Whom a rank sends to and receives from in each round: server offsets outside, local offsets inside.
class Rounds {
public:
    Rounds(const Collective& collective, HostId host)
        : group_(*collective.group), seat_(group_.seat_of(host)) {
        by_server_ = collective.operation == Operation::alltoall &&
                     group_.servers().size() * group_.widest() == group_.size();
        outer_ = collective.operation == Operation::sendrecv
                     ? std::vector{0U, 1U}
                     : offsets(by_server_ ? group_.size() / group_.widest() : group_.size());
        inner_ = offsets(by_server_ ? group_.widest() : 1);
    }

    /// Without the first, in which a rank meets itself.
    std::size_t count() const { return outer_.size() * inner_.size() - 1; }

    HostId peer(std::size_t round, bool sending) const {
        const auto shifted = [&](std::size_t from, std::size_t by, std::size_t size) {
            return (sending ? from + by : from + size - by) % size;
        };
        const std::uint32_t outer = outer_[(round + 1) / inner_.size()];
        if (!by_server_) return group_.hosts()[shifted(seat_.rank, outer, group_.size())];
        return group_.servers()[shifted(seat_.server, outer, outer_.size())]
                               [shifted(seat_.local, inner_[(round + 1) % inner_.size()], inner_.size())];
    }

private:
    const Communicator& group_;
    Communicator::Seat seat_;
    bool by_server_;
    std::vector<std::uint32_t> outer_;
    std::vector<std::uint32_t> inner_;
};

Bytes size_per_peer(const Collective& collective) {
    return collective.operation == Operation::sendrecv ? collective.size
                                                       : collective.size.share(collective.group->size());
}

std::uint32_t channels_per_peer(const Collective& collective) {
    const Communicator& group = *collective.group;
    if (group.tuning().channels != 0) return group.tuning().channels;
    return group.size() > 2 * p2p_channels || size_per_peer(collective) <= least_slice ? 1 : 2;
}

/// The parts of all rounds are dealt to the channels in turn.
std::vector<Lane> p2p_batch(const Collective& collective, HostId host, std::uint32_t channel,
                            std::uint32_t index) {
    const Rounds rounds{collective, host};
    const std::uint32_t parts = channels_per_peer(collective);
    std::vector<Lane> lanes;
    for (std::size_t turn = std::size_t{index} * rounds_per_batch;
         lanes.size() < std::size_t{2} * rounds_per_batch; ++turn) {
        const std::size_t item = turn * collective.channels() + channel;
        if (item >= rounds.count() * parts) break;
        const auto part = static_cast<std::uint32_t>(item % parts);
        const Bytes share = part_of(size_per_peer(collective), parts, part);
        const Bytes chunk =
            share < p2p_chunk ? p2p_chunk / 4 : (share < p2p_chunk * p2p_slots ? p2p_chunk / 2 : p2p_chunk);
        const HostId source = rounds.peer(item / parts, false);
        lanes.push_back({.in = collective.group->connection(true, part, source, host, source),
                         .share = share,
                         .chunk = chunk});
        lanes.push_back(
            {.out = collective.group->connection(true, part, host, rounds.peer(item / parts, true), host),
             .share = share,
             .chunk = chunk});
    }
    for (Lane& lane : lanes) {
        lane.slots = std::min(p2p_slots, 2 * slots_per_batch / static_cast<std::uint32_t>(lanes.size()));
    }
    return lanes;
}

}  // namespace

double bus_factor(Operation operation, std::uint32_t ranks) {
    if (operation == Operation::sendrecv) return 1;
    return (operation == Operation::allreduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

Lane::Slice Lane::slice(std::uint64_t index) const {
    const std::uint64_t stage = index / slices_per_chunk % stages;
    const auto loop = static_cast<std::int64_t>(index / slices_per_chunk / stages);
    const Bytes size = part_of(std::min(chunk, share - chunk * loop), slices_per_chunk,
                               static_cast<std::uint32_t>(index % slices_per_chunk));
    return {in && (stages == 1 || stage > 0), out && (stages == 1 || stage + 1 < stages), size};
}

std::uint32_t Collective::channels() const {
    return is_ring(operation) ? ring_channels(*this) : std::max(p2p_channels, channels_per_peer(*this));
}

std::uint32_t Collective::steps() const {
    if (!is_ring(operation)) return 1;
    return (operation == Operation::allreduce ? 2 : 1) * (group->size() - 1);
}

std::vector<Lane> Collective::batch(HostId host, std::uint32_t channel, std::uint32_t index) const {
    if (!is_ring(operation)) return p2p_batch(*this, host, channel, index);
    return index == 0 ? ring_batch(*this, host, channel) : std::vector<Lane>{};
}

}  // namespace pcclab
