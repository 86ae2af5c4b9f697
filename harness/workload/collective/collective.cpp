#include "workload/collective/collective.hpp"

#include <algorithm>

#include "workload/collective/algorithms.hpp"

namespace pcclab {

Lane::Slice Lane::slice(std::uint64_t index) const {
    const auto stage = static_cast<std::uint32_t>(index / slices_per_chunk % stages);
    const Bytes passed = chunk * static_cast<std::int64_t>(index / slices_per_chunk / stages);
    const Part part{std::min(chunk, share - passed), slices_per_chunk,
                    static_cast<std::uint32_t>(index % slices_per_chunk)};
    const bool received = !in.empty() && (stages == 1 || stage > 0);
    return {received, received && stage < reducing_stages,
            !out.empty() && (stages == 1 || stage + 1 < stages),
            offset + share * ((first_block + 2 * blocks - stage) % blocks) + passed + part.offset, part.size};
}

Lane slotted_lane(const Collective& collective, Part part, std::uint32_t depth) {
    // A connection's buffer has eight slots. These are their payloads under LL, LL128 and Simple.
    constexpr std::uint32_t slots = 8;
    constexpr std::array payloads{32_KiB, 576'000_B, 512_KiB};
    Bytes chunk = payloads[static_cast<std::size_t>(collective.method.protocol)];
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
    case Algorithm::direct:
        return direct_batches(*this);
    default:
        return 1;
    }
}

std::vector<Lane> Collective::batch(HostId host, std::uint32_t channel, std::uint32_t index) const {
    std::vector<Lane> lanes;
    switch (method.algorithm) {
    case Algorithm::ring:
        lanes = ring_lanes(*this, host, channel);
        break;
    case Algorithm::tree:
        lanes = tree_lanes(*this, host, channel);
        break;
    case Algorithm::halving_doubling:
        lanes = halving_lanes(*this, host, channel, index);
        break;
    case Algorithm::hierarchical:
        lanes = hierarchical_lanes(*this, host, channel, index);
        break;
    case Algorithm::tree_packing:
        lanes = packed_lanes(*this, host, channel);
        break;
    case Algorithm::direct:
        lanes = direct_lanes(*this, host, channel, index);
        break;
    }
    std::erase_if(lanes, [](const Lane& lane) { return lane.share == Bytes{}; });
    return lanes;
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

}  // namespace pcclab
