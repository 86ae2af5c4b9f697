#include "engine/outbox.hpp"

#include <algorithm>
#include <utility>

namespace pcclab::fabric {
namespace {

static_assert(offsetof(Outbox::PacketBlock, letters) + sizeof Outbox::PacketBlock::letters ==
                  sizeof(Outbox::PacketBlock),
              "put() knows a full parcel by the address of its end");

constexpr std::size_t parcels_in_slab = 128;

void fetch(const Outbox::PacketBlock* parcel, const void* end) {
    for (const auto* line = reinterpret_cast<const char*>(parcel); line < end; line += cache_line) {
        __builtin_prefetch(line);
    }
}

}  // namespace

Outbox::Outbox(std::size_t devices)
    : filling_{std::vector<TimedPacket*>(devices), std::vector<std::uint64_t>((devices + 63) / 64)},
      emptying_(filling_) {}

Outbox::PacketBlock* Outbox::parcel_ending_at(TimedPacket* end) {
    char* const last = reinterpret_cast<char*>(end - 1);
    return reinterpret_cast<PacketBlock*>(last -
                                          reinterpret_cast<std::uintptr_t>(last) % sizeof(PacketBlock));
}

[[gnu::noinline]] TimedPacket* Outbox::add_parcel(std::uint32_t device) {
    if (spare_.empty()) [[unlikely]] {
        PacketBlock* const slab =
            slabs_.emplace_back(std::make_unique_for_overwrite<PacketBlock[]>(parcels_in_slab)).get();
        for (std::size_t i = parcels_in_slab; i-- > 0;) spare_.push_back(&slab[i]);
    }
    PacketBlock& parcel = *spare_.back();
    spare_.pop_back();
    ++parcels_filled_;
    if (TimedPacket* const end = filling_.ends[device]; end != nullptr) {
        PacketBlock* const full = parcel_ending_at(end);
        parcel.earlier = {full, full->earlier[0], full->earlier[1], full->earlier[2]};
    } else {
        parcel.earlier = {};
        filling_.used[device / 64] |= std::uint64_t{1} << device % 64;
    }
    return parcel.letters.data();
}

void Outbox::fetch_last(std::uint32_t device) const {
    if (TimedPacket* const end = emptying_.ends[device]; end != nullptr) fetch(parcel_ending_at(end), end);
}

void Outbox::fetch_earlier(std::uint32_t device) const {
    TimedPacket* const end = emptying_.ends[device];
    if (end == nullptr) return;
    for (const PacketBlock* parcel : parcel_ending_at(end)->earlier) {
        if (parcel != nullptr) fetch(parcel, parcel + 1);
    }
}

void Outbox::hand_over(std::uint32_t device, Outbox& taker,
                       std::vector<std::span<const TimedPacket>>& letters) {
    if (emptying_.ends[device] == nullptr) return;
    TimedPacket* const end = std::exchange(emptying_.ends[device], nullptr);
    const std::size_t first = letters.size();
    PacketBlock* parcel = parcel_ending_at(end);
    letters.emplace_back(parcel->letters.data(), end);
    taker.spare_.push_back(parcel);
    for (; parcel != nullptr; parcel = parcel->earlier.back()) {
        for (PacketBlock* const earlier : parcel->earlier) {
            if (earlier == nullptr) break;
            fetch(earlier, earlier + 1);
            letters.emplace_back(earlier->letters);
            taker.spare_.push_back(earlier);
        }
    }
    std::reverse(letters.begin() + static_cast<std::ptrdiff_t>(first), letters.end());
}

std::span<const std::uint64_t> Outbox::turn() {
    std::swap(filling_, emptying_);
    std::ranges::fill(filling_.used, 0);
    earliest_ = never;
    parcels_filled_ = 0;
    return emptying_.used;
}

void Outbox::share_parcels_with(Outbox& other) {
    const auto [poor, rich] =
        spare_.size() < other.spare_.size() ? std::pair{this, &other} : std::pair{&other, this};
    const std::size_t surplus = (rich->spare_.size() - poor->spare_.size()) / 2;
    if (surplus < parcels_in_slab + poor->spare_.size() / 8) return;
    // Those that have lain longest, which its cache no longer holds.
    const auto middle = rich->spare_.begin() + static_cast<std::ptrdiff_t>(surplus);
    poor->spare_.insert(poor->spare_.begin(), rich->spare_.begin(), middle);
    rich->spare_.erase(rich->spare_.begin(), middle);
}

Bytes Outbox::bytes_in_flight() const {
    Bytes total;
    for (TimedPacket* end : filling_.ends) {
        while (end != nullptr) {
            PacketBlock* const parcel = parcel_ending_at(end);
            for (const TimedPacket& letter : std::span{parcel->letters.data(), end})
                total += letter.packet.size_in_ledger();
            end =
                parcel->earlier[0] != nullptr ? std::to_address(parcel->earlier[0]->letters.end()) : nullptr;
        }
    }
    return total;
}

}  // namespace pcclab::fabric
