// Recursive halving and doubling. The nearest partner comes first, so that the largest exchanges stay in a
// server. Ranks beyond a power of two hand their data to a neighbour first, and get the result from it last.
#include <bit>

#include "workload/collective/algorithms.hpp"

namespace pcclab {

std::uint32_t halving_batches(std::uint32_t ranks) {
    return 2 * static_cast<std::uint32_t>(std::bit_width(ranks));
}

std::vector<ChannelWork> halving_work(const Collective& collective, HostId host, std::uint32_t channel,
                                      std::uint32_t batch) {
    const Communicator& group = *collective.group;
    const std::uint32_t batches = halving_batches(group.size());
    const bool halving = 2 * batch < batches;
    const std::uint32_t level = halving ? batch : batches - 1 - batch;
    const auto work_with = [&](std::uint32_t peer_rank, bool sending, BufferPart part) {
        const HostId peer = group.hosts()[peer_rank];
        const HostId from = sending ? host : peer;
        ChannelWork work = chunked_work(collective, part);
        (sending ? work.out : work.in)
            .push_back(group.connection(ConnectionKind::phased, channel, from, sending ? peer : host, from));
        work.reducing_steps = halving ? 1 : 0;
        return work;
    };

    const std::uint32_t rank = group.location_of(host).rank;
    const std::uint32_t extra = group.size() - std::bit_floor(group.size());
    const bool paired = rank < 2 * extra;
    BufferPart kept{collective.size, collective.method.channels, channel};
    if (level == 0 && paired) return {work_with(rank ^ 1, (rank % 2 == 1) == halving, kept)};
    if (level == 0 || (paired && rank % 2 == 1)) return {};

    const std::uint32_t place = paired ? rank / 2 : rank - extra;
    const auto half = [](BufferPart whole, std::uint32_t which) {
        BufferPart part{whole.size, 2, which & 1};
        part.offset += whole.offset;
        return part;
    };
    for (std::uint32_t bit = 0; bit + 1 < level; ++bit) kept = half(kept, place >> bit);
    const std::uint32_t side = place >> (level - 1);
    const std::uint32_t partner = place ^ 1U << (level - 1);
    const std::uint32_t partner_rank = partner < extra ? 2 * partner : partner + extra;
    return {work_with(partner_rank, !halving, half(kept, side)),
            work_with(partner_rank, halving, half(kept, side + 1))};
}

}  // namespace pcclab
