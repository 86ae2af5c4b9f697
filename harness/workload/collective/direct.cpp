// The operations that NCCL makes of sends and receives: AlltoAll, SendRecv, Gather, Scatter and Send.
//
// A rank meets its peers in rounds. In each it sends to the rank at some offset after itself, and receives
// from the rank at that offset before itself, so no two ranks send to the same one. What goes to a peer is
// split over a few channels, and a channel has up to eight rounds in flight as one batch.
#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "workload/collective/algorithms.hpp"

namespace pcclab {
namespace {

constexpr std::uint32_t p2p_slots = 8;
constexpr std::uint32_t slots_per_batch = 16;

/// Returns the offsets 0 to count - 1 in NCCL's order: triangular numbers modulo a power of two. Every batch
/// of every rank asks, so the lists are kept: to make one each time would be cubic in the ranks.
std::span<const std::uint32_t> offsets(std::uint32_t count) {
    thread_local std::map<std::uint32_t, std::vector<std::uint32_t>> known;
    std::vector<std::uint32_t>& order = known[count];
    const std::uint32_t modulus = std::bit_ceil(count);
    for (std::uint32_t step = 0, offset = 0; order.size() < count;
         offset = (offset + ++step) & (modulus - 1)) {
        if (offset < count) order.push_back(offset);
    }
    return order;
}

/// Says whom a rank sends to and receives from in each round. The offset within a server changes fastest, and
/// then the offset between servers.
class PeerRounds {
public:
    PeerRounds(const Collective& collective, HostId host)
        : group_(*collective.group),
          location_(group_.location_of(host)),
          by_server_(collective.operation != Operation::sendrecv && group_.is_even()),
          outer_(offsets(collective.operation == Operation::sendrecv ? 2 : group_.size() / inner_size())),
          inner_(offsets(inner_size())) {}

    /// The first round, in which a rank meets itself, is not counted.
    HostId peer(std::size_t round, bool sending) const {
        const auto shifted = [&](std::size_t from, std::size_t by, std::size_t size) {
            return (sending ? from + by : from + size - by) % size;
        };
        const std::uint32_t outer = outer_[(round + 1) / inner_.size()];
        if (!by_server_) return group_.hosts()[shifted(location_.rank, outer, group_.size())];
        return group_.servers()[shifted(location_.server, outer, outer_.size())]
                               [shifted(location_.local, inner_[(round + 1) % inner_.size()], inner_.size())];
    }

private:
    std::uint32_t inner_size() const { return by_server_ ? group_.widest() : 1; }

    const Communicator& group_;
    Communicator::Location location_;
    bool by_server_;
    std::span<const std::uint32_t> outer_;
    std::span<const std::uint32_t> inner_;
};

/// Each round has a part for each channel to the peer.
std::uint32_t count_parts(const Collective& collective) {
    return (collective.operation == Operation::sendrecv ? 1 : collective.group->size() - 1) *
           collective.method.channels;
}

}  // namespace

std::uint32_t direct_channels(const Collective& collective) {
    return std::min(count_parts(collective),
                    std::max(collective.method.p2p_channels, collective.method.channels));
}

std::uint32_t direct_batches(const Collective& collective) {
    return static_cast<std::uint32_t>(
        divide_up(count_parts(collective), std::int64_t{direct_channels(collective)} * rounds_per_batch));
}

/// The parts of all rounds are dealt to the channels in turn.
std::vector<ChannelWork> direct_work(const Collective& collective, HostId host, std::uint32_t channel,
                                     std::uint32_t batch) {
    const Communicator& group = *collective.group;
    const PeerRounds rounds{collective, host};
    const std::uint32_t parts = collective.method.channels;
    std::vector<ChannelWork> works;
    const auto add = [&](std::uint32_t part, HostId from, HostId to) {
        const BufferPart piece{
            collective.size_between(group.location_of(from).rank, group.location_of(to).rank), parts, part};
        // NCCL cuts a small transfer finer where the group spans a network.
        const Bytes slot = collective.method.slot;
        const std::int64_t cuts =
            group.servers().size() == 1 || piece.size >= slot * p2p_slots ? 1 : (piece.size < slot ? 4 : 2);
        ChannelWork& work = works.emplace_back(
            ChannelWork{.offset = piece.offset, .share = piece.size, .chunk = slot / cuts});
        (from == host ? work.out : work.in).push_back(group.connection(part, from, to));
    };
    std::uint32_t busy_rounds = 0;
    for (std::uint32_t turn = batch * rounds_per_batch; turn < (batch + 1) * rounds_per_batch; ++turn) {
        const std::uint32_t item = turn * direct_channels(collective) + channel;
        if (item >= count_parts(collective)) break;
        add(item % parts, rounds.peer(item / parts, false), host);
        add(item % parts, host, rounds.peer(item / parts, true));
        busy_rounds += std::uint32_t{works.back().share + works[works.size() - 2].share != Bytes{}};
    }
    for (ChannelWork& work : works) {
        work.slots = std::min(p2p_slots, 2 * slots_per_batch / static_cast<std::uint32_t>(works.size()));
        work.sharers = std::max(busy_rounds, 1U);
    }
    return works;
}

}  // namespace pcclab
