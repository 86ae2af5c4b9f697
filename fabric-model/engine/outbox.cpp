#include "engine/outbox.hpp"

#include <algorithm>
#include <utility>

namespace pcclab::fabric {
namespace {

static_assert(offsetof(Outbox::PacketBlock, packets) + sizeof Outbox::PacketBlock::packets ==
                  sizeof(Outbox::PacketBlock),
              "put() knows a full block by the address of its end");

constexpr std::size_t blocks_in_slab = 128;

void prefetch(const Outbox::PacketBlock* block, const void* end) {
    for (const auto* line = reinterpret_cast<const char*>(block); line < end; line += cache_line) {
        __builtin_prefetch(line);
    }
}

}  // namespace

Outbox::Outbox(std::size_t devices)
    : filling_{std::vector<TimedPacket*>(devices), std::vector<std::uint64_t>((devices + 63) / 64)},
      emptying_(filling_) {}

Outbox::PacketBlock* Outbox::block_ending_at(TimedPacket* end) {
    char* const last = reinterpret_cast<char*>(end - 1);
    return reinterpret_cast<PacketBlock*>(last -
                                          reinterpret_cast<std::uintptr_t>(last) % sizeof(PacketBlock));
}

[[gnu::noinline]] TimedPacket* Outbox::add_block(std::uint32_t device) {
    if (spare_.empty()) [[unlikely]] {
        PacketBlock* const slab =
            slabs_.emplace_back(std::make_unique_for_overwrite<PacketBlock[]>(blocks_in_slab)).get();
        for (std::size_t i = blocks_in_slab; i-- > 0;) spare_.push_back(&slab[i]);
    }
    PacketBlock& block = *spare_.back();
    spare_.pop_back();
    ++blocks_filled_;
    if (TimedPacket* const end = filling_.ends[device]; end != nullptr) {
        PacketBlock* const full = block_ending_at(end);
        block.earlier = {full, full->earlier[0], full->earlier[1], full->earlier[2]};
    } else {
        block.earlier = {};
        filling_.used[device / 64] |= std::uint64_t{1} << device % 64;
    }
    return block.packets.data();
}

void Outbox::prefetch_last_block(std::uint32_t device) const {
    if (TimedPacket* const end = emptying_.ends[device]; end != nullptr) prefetch(block_ending_at(end), end);
}

void Outbox::prefetch_earlier_blocks(std::uint32_t device) const {
    TimedPacket* const end = emptying_.ends[device];
    if (end == nullptr) return;
    for (const PacketBlock* block : block_ending_at(end)->earlier) {
        if (block != nullptr) prefetch(block, block + 1);
    }
}

void Outbox::take_back(std::uint32_t device, std::vector<std::span<const TimedPacket>>& packets) {
    filling_.used[device / 64] &= ~(std::uint64_t{1} << device % 64);
    list_blocks(filling_.ends[device], *this, packets);
}

void Outbox::list_blocks(TimedPacket*& mailbox, Outbox& receiver,
                         std::vector<std::span<const TimedPacket>>& packets) {
    TimedPacket* const end = std::exchange(mailbox, nullptr);
    const std::size_t first = packets.size();
    PacketBlock* block = block_ending_at(end);
    packets.emplace_back(block->packets.data(), end);
    receiver.spare_.push_back(block);
    for (; block != nullptr; block = block->earlier.back()) {
        for (PacketBlock* const earlier : block->earlier) {
            if (earlier == nullptr) break;
            prefetch(earlier, earlier + 1);
            packets.emplace_back(earlier->packets);
            receiver.spare_.push_back(earlier);
        }
    }
    std::reverse(packets.begin() + static_cast<std::ptrdiff_t>(first), packets.end());
}

std::span<const std::uint64_t> Outbox::swap_mailboxes() {
    std::swap(filling_, emptying_);
    std::ranges::fill(filling_.used, 0);
    earliest_ = never;
    blocks_filled_ = 0;
    return emptying_.used;
}

void Outbox::share_blocks_with(Outbox& other) {
    const auto [fewer, more] =
        spare_.size() < other.spare_.size() ? std::pair{this, &other} : std::pair{&other, this};
    const std::size_t surplus = (more->spare_.size() - fewer->spare_.size()) / 2;
    if (surplus < blocks_in_slab + fewer->spare_.size() / 8) return;
    // The blocks that move are the longest unused, which their owner's cache has lost anyway.
    const auto middle = more->spare_.begin() + static_cast<std::ptrdiff_t>(surplus);
    fewer->spare_.insert(fewer->spare_.begin(), more->spare_.begin(), middle);
    more->spare_.erase(more->spare_.begin(), middle);
}

Bytes Outbox::bytes_in_flight() const {
    Bytes total;
    for (TimedPacket* end : filling_.ends) {
        while (end != nullptr) {
            PacketBlock* const block = block_ending_at(end);
            for (const TimedPacket& timed : std::span{block->packets.data(), end})
                total += timed.packet.size_in_ledger();
            end = block->earlier[0] != nullptr ? std::to_address(block->earlier[0]->packets.end()) : nullptr;
        }
    }
    return total;
}

}  // namespace pcclab::fabric
