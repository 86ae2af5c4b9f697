#include "device/inbox.hpp"

#include <algorithm>
#include <bit>

namespace pcclab::fabric {
namespace {

/// Stamps wrap, but no two that are compared lie far apart.
bool is_before(const Letter& a, const Letter& b) {
    return static_cast<std::int64_t>(a.stamp - b.stamp) < 0;
}

bool is_after(const Letter& a, const Letter& b) {
    return is_before(b, a);
}

/// Fast on what is nearly in order.
void finish_sorting(std::span<Letter> letters) {
    std::size_t moves_left = 8 * letters.size() + 64;
    for (std::size_t i = 1; i < letters.size(); ++i) {
        if (!is_before(letters[i], letters[i - 1])) continue;
        const Letter letter = letters[i];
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

/// A stable counting sort on the times' top bits, with two to four buckets a letter, leaves little out of
/// order.
std::span<Letter> sort_roughly(std::span<const Letter> letters, Window window, Inbox::Desk& desk) {
    const std::uint64_t start = Letter::stamp_of(window.start);
    const std::uint64_t span = Letter::stamp_of(window.end) - start;
    const auto shift = std::max<int>(0, std::countl_zero(letters.size()) - std::countl_zero(span) - 1);
    desk.buckets.assign((span >> shift) + 2, 0);
    std::uint32_t* const starts = desk.buckets.data();
    for (const Letter& letter : letters) ++starts[((letter.stamp - start) >> shift) + 1];
    std::uint32_t total = 0;
    for (std::uint32_t& first : desk.buckets) first = total += first;

    if (desk.sorted.size() < letters.size()) desk.sorted.resize(2 * letters.size());
    Letter* const sorted = desk.sorted.data();
    for (const Letter& letter : letters) sorted[starts[(letter.stamp - start) >> shift]++] = letter;
    return {sorted, letters.size()};
}

}  // namespace

std::span<const Letter> Inbox::collect(Desk& desk, Window window) {
    const std::uint64_t start = Letter::stamp_of(window.start);
    const std::uint64_t span = Letter::stamp_of(window.end) - start;
    std::vector<Letter>& gathered = desk.gathered;
    const std::size_t most =
        near_.size() + far_.size() + desk.post.size() * std::size(Courier::Parcel{}.letters);
    if (gathered.size() < 2 * most) gathered.resize(4 * most);

    // Each letter is written to both lists and counted in one, which costs less than a guess at a branch.
    Letter* const due = gathered.data();
    Letter* const later = due + most;
    std::size_t due_count = 0;
    std::size_t later_count = 0;
    const auto divide = [&](std::span<const Letter> letters) {
        for (const Letter& letter : letters) {
            const bool is_due = letter.stamp - start < span;
            due[due_count] = later[later_count] = letter;
            due_count += std::size_t{is_due};
            later_count += std::size_t{!is_due};
        }
    };
    while (!far_.empty() && far_.front().stamp - start < span) {
        due[due_count++] = far_.front();
        std::ranges::pop_heap(far_, is_after);
        far_.pop_back();
    }
    divide(near_);
    for (const std::span<const Letter> letters : desk.post) divide(letters);
    desk.post.clear();

    near_.clear();
    earliest_ = far_.empty() ? never : far_.front().arrival(window.start);
    for (const Letter& letter : std::span{later, later_count}) keep(letter, window);

    std::span<Letter> letters{due, due_count};
    if (std::ranges::is_sorted(letters, is_before)) return letters;
    constexpr std::size_t few = 12;
    if (due_count > few) letters = sort_roughly(letters, window, desk);
    finish_sorting(letters);
    return letters;
}

void Inbox::keep(const Letter& letter, Window window) {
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
    for (const std::vector<Letter>* letters : {&near_, &far_}) {
        for (const Letter& letter : *letters) total += letter.packet.size_in_ledger();
    }
    return total;
}

}  // namespace pcclab::fabric
