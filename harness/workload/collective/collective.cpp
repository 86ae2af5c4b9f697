#include "workload/collective/collective.hpp"

#include <algorithm>
#include <cassert>

#include "workload/collective/algorithms.hpp"

namespace pcclab {

ChannelWork::Slice ChannelWork::slice(std::uint64_t index) const {
    assert(index < slices() && "the work has such a slice");
    const auto step = static_cast<std::uint32_t>(index / slices_per_chunk % steps);
    const Bytes passed = chunk * static_cast<std::int64_t>(index / slices_per_chunk / steps);
    const BufferPart part{std::min(chunk, share - passed), slices_per_chunk,
                          static_cast<std::uint32_t>(index % slices_per_chunk)};
    const bool received = !in.empty() && (steps == 1 || step > 0);
    return {received, received && step < reducing_steps, !out.empty() && (steps == 1 || step + 1 < steps),
            offset + share * ((first_block + 2 * blocks - step) % blocks) + passed + part.offset, part.size};
}

ChannelWork chunked_work(const Collective& collective, BufferPart part, std::uint32_t depth) {
    constexpr std::uint32_t slots = 8;
    Bytes chunk = collective.method.slot;
    // With a GPU's model, the tuner has already chosen the slot as NCCL does.
    if (collective.method.kernel.copy != Rate{} && !collective.method.packing) depth = 0;
    while (chunk / 2 >= least_slice && part.size < chunk * slots * depth) chunk = chunk / 2;
    return {.offset = part.offset, .share = part.size, .chunk = chunk, .slots = slots};
}

std::uint32_t Collective::channels() const {
    return is_direct(operation) ? direct_channels(*this) : method.channels;
}

std::uint32_t Collective::batches() const {
    switch (method.algorithm) {
    case Algorithm::halving_doubling:
        return halving_batches(group->size());
    case Algorithm::hierarchical:
        return hierarchical_batches;
    case Algorithm::pat:
        return pat_batches(group->size());
    case Algorithm::direct:
        return direct_batches(*this);
    default:
        return 1;
    }
}

std::vector<ChannelWork> Collective::batch(HostId host, std::uint32_t channel, std::uint32_t index) const {
    std::vector<ChannelWork> works;
    switch (method.algorithm) {
    case Algorithm::ring:
        works = ring_work(*this, host, channel);
        break;
    case Algorithm::tree:
        works = tree_work(*this, host, channel);
        break;
    case Algorithm::nvls:
    case Algorithm::nvls_tree:
        works = nvls_work(*this, host, channel);
        break;
    case Algorithm::pat:
        works = pat_work(*this, host, channel, index);
        break;
    case Algorithm::halving_doubling:
        works = halving_work(*this, host, channel, index);
        break;
    case Algorithm::hierarchical:
        works = hierarchical_work(*this, host, channel, index);
        break;
    case Algorithm::tree_packing:
        works = packed_work(*this, host, channel);
        break;
    case Algorithm::direct:
        works = direct_work(*this, host, channel, index);
        break;
    case Algorithm::deepep:
        break;
    }
    std::erase_if(works, [](const ChannelWork& work) { return work.share == Bytes{}; });
    return works;
}

Bytes Collective::size_between(std::uint32_t from, std::uint32_t to) const {
    if (splits && !splits->matrix.empty()) return splits->matrix[from][to];
    if (splits) {
        return Bytes{
            std::llround(static_cast<double>(size.count()) * splits->shares[splits->returning ? from : to])};
    }
    if ((operation == Operation::gather && to != root) ||
        ((operation == Operation::scatter || operation == Operation::send) && from != root)) {
        return {};
    }
    return is_shared_out(operation) ? size.share(group->size()) : size;
}

Bytes Collective::on_wire(Bytes payload) const {
    // LL has a flag beside each word, and LL128 eight bytes of flag in each 128.
    if (method.protocol == Protocol::ll) return payload * 2;
    return method.protocol == Protocol::ll128 ? payload + payload.share(15) : payload;
}

Bytes Collective::on_wire(Bytes payload, const Connection& connection) const {
    if (method.heads == 0 || !group->stays_in_server(connection)) return on_wire(payload);
    return Bytes{std::llround(std::ceil(static_cast<double>(payload.count()) * method.nvlink_scale))};
}

WorkTimes Collective::times_of(const ChannelWork& work) const {
    WorkTimes times{Rate{method.kernel.copy.bps() / work.sharers}};
    const auto is_local = [&](const Connection& one) { return group->stays_in_server(one); };
    times.cuts_through =
        method.protocol != Protocol::simple && !work.in.empty() && std::ranges::all_of(work.in, is_local);
    if (work.out.empty()) return times;
    times.send = std::ranges::all_of(work.out, is_local) ? method.kernel.nvlink : method.kernel.network;
    return times;
}

}  // namespace pcclab
