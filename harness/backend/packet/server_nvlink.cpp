#include "backend/packet/server_nvlink.hpp"

#include <algorithm>
#include <cassert>

#include "workload/collective/algorithms.hpp"

namespace pcclab {

ServerNvlink::ServerNvlink(Transport& clock, fabric::NvSwitch& nvswitch, std::uint32_t gpus)
    : clock_(clock), id_(clock.add_waiter(*this)), nvswitch_(nvswitch), undisturbed_(gpus) {}

Time ServerNvlink::transfer(HostId from, HostId to, Bytes size) {
    const auto gpus = static_cast<std::uint32_t>(undisturbed_.size());
    disturb(from % gpus);
    disturb(to % gpus);
    return nvswitch_.transfer(clock_.now(), from % gpus, to % gpus, size);
}

ServerNvlink::Local ServerNvlink::plan(const Collective& collective) const {
    const auto gpus = static_cast<std::uint32_t>(undisturbed_.size());
    Local local;
    for (const HostId host : collective.group->hosts()) local.gpus.push_back(host % gpus);
    std::map<HostPair, Bytes> sizes;
    for (const CollectivePhase& phase : phases_of(collective)) {
        local.fill += phase.software.fill + nvswitch_.delay() * phase.depth.hops();
        local.busy += phase.software.busy;
        for (const auto& [connection, size] : phase.transfers)
            sizes[{connection.from, connection.to}] += size;
    }
    std::vector<Bytes> sent(gpus);
    Bytes largest;
    for (const auto& [ends, size] : sizes) {
        local.transfers.push_back({ends.from % gpus, ends.to % gpus, size});
        sent[ends.from % gpus] += size;
        if (size > largest) local.largest = ends;
        largest = std::max(largest, size);
    }
    constexpr std::int64_t most_pieces = 1024;
    local.pieces = static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(std::ranges::max(sent).share((1_MiB).count()).count(), 1, most_pieces));
    for (fabric::NvSwitch idle = nvswitch_.emptied(); local.next_piece < local.pieces;)
        local.book_piece(idle);
    local.alone = local.due;
    return local;
}

void ServerNvlink::Local::book_piece(fabric::NvSwitch& nvswitch) {
    const Time now = std::exchange(due, due + busy / pieces);
    for (const auto& [from, to, size] : transfers) {
        const Time arrived = nvswitch.transfer(now, from, to, BufferPart{size, pieces, next_piece}.size);
        due = std::max(due, arrived - nvswitch.delay());
    }
    ++next_piece;
}

void ServerNvlink::join(const Collective& collective, Callback done) {
    const auto [entry, added] = index_.try_emplace({collective.job, collective.id}, locals_.size());
    if (added) locals_.push_back(plan(collective));
    Local& local = locals_[entry->second];
    assert(local.joined.size() < local.gpus.size() && "no rank joins while the collective is under way");
    local.joined.push_back(done);
    if (local.joined.size() == local.gpus.size()) start(entry->second);
}

void ServerNvlink::start(std::uint32_t index) {
    Local& local = locals_[index];
    local.next_piece = 0;
    local.due = clock_.now();
    for (const std::uint32_t gpu : local.gpus) disturb(gpu);
    if (std::ranges::all_of(local.gpus,
                            [&](std::uint32_t gpu) { return nvswitch_.is_idle(local.due, gpu); })) {
        for (const std::uint32_t gpu : local.gpus) undisturbed_[gpu] = index;
        return wait_until(index, local.due + local.alone);
    }
    local.book_piece(nvswitch_);
    wait_until(index, local.due);
}

void ServerNvlink::disturb(std::uint32_t gpu) {
    if (!undisturbed_[gpu]) return;
    const std::uint32_t index = *undisturbed_[gpu];
    Local& local = locals_[index];
    for (const std::uint32_t own : local.gpus) undisturbed_[own].reset();
    while (local.next_piece < local.pieces && local.due <= clock_.now()) local.book_piece(nvswitch_);
    if (local.due != local.wake) wait_until(index, local.due);
}

void ServerNvlink::wait_until(std::uint32_t index, Time time) {
    locals_[index].wake = time;
    clock_.wake_at(time, {id_, index});
}

void ServerNvlink::resume(std::uint32_t index) {
    Local& local = locals_[index];
    if (local.wake != clock_.now()) return;
    if (undisturbed_[local.gpus[0]] == index) {
        for (const std::uint32_t gpu : local.gpus) undisturbed_[gpu].reset();
    } else if (local.next_piece < local.pieces) {
        for (const std::uint32_t gpu : local.gpus) disturb(gpu);
        local.book_piece(nvswitch_);
        return wait_until(index, local.due);
    }
    local.wake = never;
    for (const Callback& callback : local.joined) clock_.wake_at(clock_.now() + local.fill, callback);
    local.joined.clear();
}

HostPair ServerNvlink::largest_transfer(const Collective& collective) const {
    return locals_[index_.at({collective.job, collective.id})].largest;
}

}  // namespace pcclab
