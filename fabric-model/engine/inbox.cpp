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

/// Fast on what is nearly in order.
void finish_sorting(std::span<TimedPacket> letters) {
    std::size_t moves_left = 8 * letters.size() + 64;
    for (std::size_t i = 1; i < letters.size(); ++i) {
        if (!is_before(letters[i], letters[i - 1])) continue;
        const TimedPacket letter = letters[i];
        std::size_t j = i;
        for (; j > 0 && is_before(letter, letters[j - 1]); --j) letters[j] = letters[j - 1];
        letters[j] = letter;
        if (i - j >= moves_left) {
            std::ranges::sort(letters, is_before);
            return;
        }
        moves_left -= i - j;
    }
}

/// These two put the desk's post in `letters`, and return how many are due. Those come first, and in order.
std::size_t sort_few(std::span<TimedPacket> letters, Window window, const Inbox::SortBuffer& desk) {
    TimedPacket* next = letters.data();
    for (const std::span<const TimedPacket> part : desk.post) {
        for (const TimedPacket& letter : part) *next++ = letter;
    }
    finish_sorting(letters);
    const TimedPacket end{TimedPacket::stamp_of(window.end)};
    std::size_t due = letters.size();
    while (due != 0 && !is_before(letters[due - 1], end)) --due;
    return due;
}

/// A stable counting sort on the times' top bits, with two to four buckets a letter, leaves little out of
/// order. One more bucket takes those that are not due.
std::size_t sort_many(std::span<TimedPacket> letters, Window window, Inbox::SortBuffer& desk) {
    const std::uint64_t start = TimedPacket::stamp_of(window.start);
    const std::uint64_t span = TimedPacket::stamp_of(window.end) - start;
    const auto shift = std::max<int>(0, std::countl_zero(letters.size()) - std::countl_zero(span) - 1);
    const std::uint64_t last = (span >> shift) + 1;
    const auto bucket_of = [=](const TimedPacket& letter) {
        const std::uint64_t offset = letter.stamp - start;
        return std::min(offset >> shift | -std::uint64_t{offset >= span}, last);
    };
    desk.buckets.assign(last + 2, 0);
    std::uint32_t* const starts = desk.buckets.data();
    for (const std::span<const TimedPacket> part : desk.post) {
        for (const TimedPacket& letter : part) ++starts[bucket_of(letter) + 1];
    }
    std::uint32_t total = 0;
#pragma GCC unroll 4
    for (std::uint32_t& first : desk.buckets) first = total += first;
    const std::size_t due = starts[last];
    for (const std::span<const TimedPacket> part : desk.post) {
        for (const TimedPacket& letter : part) letters[starts[bucket_of(letter)]++] = letter;
    }
    finish_sorting(letters.first(due));
    return due;
}

}  // namespace

std::span<const TimedPacket> Inbox::collect(SortBuffer& desk, Window window) {
    while (!far_.empty() && far_.front().arrival(window.start) < window.end) {
        near_.push_back(far_.front());
        std::ranges::pop_heap(far_, is_after);
        far_.pop_back();
    }
    if (!near_.empty()) desk.post.insert(desk.post.begin(), near_);
    std::size_t count = 0;
    for (const std::span<const TimedPacket> part : desk.post) count += part.size();
    if (desk.sorted.size() < count) desk.sorted.resize(2 * count);

    constexpr std::size_t few = 12;
    const std::span letters{desk.sorted.data(), count};
    const std::size_t due =
        count <= few || has_one_link_ ? sort_few(letters, window, desk) : sort_many(letters, window, desk);
    desk.post.clear();
    near_.clear();
    earliest_ = far_.empty() ? never : far_.front().arrival(window.start);
    for (const TimedPacket& letter : letters.subspan(due)) keep(letter, window);
    return letters.first(due);
}

void Inbox::keep(const TimedPacket& letter, Window window) {
    constexpr int near_windows = 4;
    const Time arrival = letter.arrival(window.start);
    earliest_ = std::min(earliest_, arrival);
    if (arrival - window.end < near_windows * window.lookahead) [[likely]] {
        near_.push_back(letter);
    } else {
        far_.push_back(letter);
        std::ranges::push_heap(far_, is_after);
    }
}

Bytes Inbox::bytes_in_flight() const {
    Bytes total;
    for (const std::vector<TimedPacket>* letters : {&near_, &far_}) {
        for (const TimedPacket& letter : *letters) total += letter.packet.size_in_ledger();
    }
    return total;
}

}  // namespace pcclab::fabric
