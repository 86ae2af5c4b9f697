#include "engine/inbox.hpp"

#include <algorithm>
#include <bit>

namespace pcclab::fabric {
namespace {

/// Stamps wrap, but no two that are compared lie far apart.
bool is_before(const TimedPacket& a, const TimedPacket& b) {
    return static_cast<std::int64_t>(a.stamp - b.stamp) < 0;
}

bool is_after(const TimedPacket& a, const TimedPacket& b) {
    return is_before(b, a);
}

/// An insertion sort is fast on packets that are nearly in order. If they are not, this falls back on
/// std::sort.
void finish_sorting(std::span<TimedPacket> packets) {
    std::size_t moves_left = 8 * packets.size() + 64;
    for (std::size_t i = 1; i < packets.size(); ++i) {
        if (!is_before(packets[i], packets[i - 1])) continue;
        const TimedPacket timed = packets[i];
        std::size_t j = i;
        for (; j > 0 && is_before(timed, packets[j - 1]); --j) packets[j] = packets[j - 1];
        packets[j] = timed;
        if (i - j >= moves_left) {
            std::ranges::sort(packets, is_before);
            return;
        }
        moves_left -= i - j;
    }
}

/// Copies the buffer's incoming packets to `packets`, and returns how many are due. Those come first, in
/// order.
std::size_t sort_few(std::span<TimedPacket> packets, Window window, const Inbox::SortBuffer& buffer) {
    TimedPacket* next = packets.data();
    for (const std::span<const TimedPacket> part : buffer.incoming) {
        for (const TimedPacket& timed : part) *next++ = timed;
    }
    finish_sorting(packets);
    const TimedPacket end{TimedPacket::stamp_of(window.end)};
    std::size_t due = packets.size();
    while (due != 0 && !is_before(packets[due - 1], end)) --due;
    return due;
}

/// Does the same for many packets. A stable counting sort on the times' top bits, with two to four buckets
/// for each packet, leaves little out of order. One more bucket takes the packets that are not due.
std::size_t sort_many(std::span<TimedPacket> packets, Window window, Inbox::SortBuffer& buffer) {
    const std::uint64_t start = TimedPacket::stamp_of(window.start);
    const std::uint64_t span = TimedPacket::stamp_of(window.end) - start;
    const auto shift = std::max<int>(0, std::countl_zero(packets.size()) - std::countl_zero(span) - 1);
    const std::uint64_t last = (span >> shift) + 1;
    const auto bucket_of = [=](const TimedPacket& timed) {
        const std::uint64_t offset = timed.stamp - start;
        return std::min(offset >> shift | -std::uint64_t{offset >= span}, last);
    };
    buffer.buckets.assign(last + 2, 0);
    std::uint32_t* const starts = buffer.buckets.data();
    for (const std::span<const TimedPacket> part : buffer.incoming) {
        for (const TimedPacket& timed : part) ++starts[bucket_of(timed) + 1];
    }
    std::uint32_t total = 0;
#pragma GCC unroll 4
    for (std::uint32_t& first : buffer.buckets) first = total += first;
    const std::size_t due = starts[last];
    for (const std::span<const TimedPacket> part : buffer.incoming) {
        for (const TimedPacket& timed : part) packets[starts[bucket_of(timed)]++] = timed;
    }
    finish_sorting(packets.first(due));
    return due;
}

}  // namespace

std::span<const TimedPacket> Inbox::collect(SortBuffer& buffer, Window window) {
    while (!far_.empty() && far_.front().arrival(window.start) < window.end) {
        near_.push_back(far_.front());
        std::ranges::pop_heap(far_, is_after);
        far_.pop_back();
    }
    if (!near_.empty()) buffer.incoming.insert(buffer.incoming.begin(), near_);
    std::size_t count = 0;
    for (const std::span<const TimedPacket> part : buffer.incoming) count += part.size();
    if (buffer.sorted.size() < count) buffer.sorted.resize(2 * count);

    constexpr std::size_t few = 12;
    const std::span packets{buffer.sorted.data(), count};
    const std::size_t due = count <= few || has_one_link_ ? sort_few(packets, window, buffer)
                                                          : sort_many(packets, window, buffer);
    buffer.incoming.clear();
    near_.clear();
    earliest_ = far_.empty() ? never : far_.front().arrival(window.start);
    for (const TimedPacket& timed : packets.subspan(due)) keep(timed, window);
    return packets.first(due);
}

void Inbox::keep(const TimedPacket& timed, Window window) {
    constexpr int near_windows = 4;
    const Time arrival = timed.arrival(window.start);
    earliest_ = std::min(earliest_, arrival);
    if (arrival - window.end < near_windows * window.lookahead) [[likely]] {
        near_.push_back(timed);
    } else {
        far_.push_back(timed);
        std::ranges::push_heap(far_, is_after);
    }
}

Bytes Inbox::bytes_in_flight() const {
    Bytes total;
    for (const TimedPacket& timed : near_) total += timed.packet.size_in_ledger();
    for (const TimedPacket& timed : far_) total += timed.packet.size_in_ledger();
    return total;
}

}  // namespace pcclab::fabric
