#include "backend/packet/local_step.hpp"

#include <algorithm>
#include <map>

namespace pcclab {

LocalStep::LocalStep(Transport& clock, fabric::NvSwitch& nvswitch, std::uint32_t gpus,
                     const Collective& collective)
    : clock_(clock), nvswitch_(nvswitch), ranks_(collective.group->size()) {
    std::map<HostPair, Bytes> sizes;
    for (const Phase& phase : phases_of(collective)) {
        hops_ += phase.depth.hops();
        for (const auto& [connection, size] : phase.transfers)
            sizes[{connection.from, connection.to}] += size;
    }
    std::vector<Bytes> sent(gpus);
    Bytes largest;
    for (const auto& [ends, size] : sizes) {
        transfers_.push_back({ends.from % gpus, ends.to % gpus, size});
        sent[ends.from % gpus] += size;
        if (size > largest) largest_ = ends;
        largest = std::max(largest, size);
    }
    constexpr std::int64_t most_pieces = 1024;
    pieces_ = static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(std::ranges::max(sent).share((1_MiB).count()).count(), 1, most_pieces));
}

void LocalStep::join(Callback done) {
    joined_.push_back(done);
    if (joined_.size() == ranks_) resume(0);
}

void LocalStep::resume(std::uint32_t piece) {
    Time sent = clock_.now();
    for (const auto& [from, to, size] : transfers_) {
        sent = std::max(sent, nvswitch_.transfer(clock_.now(), from, to, Part{size, pieces_, piece}.size) -
                                  nvswitch_.delay());
    }
    if (piece + 1 < pieces_) {
        clock_.wake_at(sent, {this, piece + 1});
        return;
    }
    for (const Callback& callback : joined_) clock_.wake_at(sent + nvswitch_.delay() * hops_, callback);
    joined_.clear();
}

}  // namespace pcclab
