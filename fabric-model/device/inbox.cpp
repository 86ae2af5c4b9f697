#include "device/inbox.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pcclab::fabric {
namespace {

using Arrival = Inbox::Arrival;

/// Shared by all devices, so that it stays in the cache.
struct Scratch {
    std::vector<Arrival> gathered;
    std::vector<Arrival> sorted;
    std::vector<std::uint32_t> buckets;
};

/// Stable, and fast on what is nearly in order.
void insertion_sort(std::span<Arrival> items) {
    for (std::size_t i = 1; i < items.size(); ++i) {
        const Arrival item = items[i];
        std::size_t j = i;
        for (; j > 0 && items[j - 1].offset > item.offset; --j) items[j] = items[j - 1];
        items[j] = item;
    }
}

/// A stable counting sort on the offsets' top bits, with two to four buckets an item, leaves little out of
/// order.
std::span<Arrival> sort_roughly(std::span<const Arrival> items, std::uint32_t span, Scratch& scratch) {
    const int shift = std::max(
        0, static_cast<int>(std::bit_width(span)) - static_cast<int>(std::bit_width(items.size())) - 1);
    scratch.buckets.assign((span >> shift) + 2, 0);
    std::uint32_t* const starts = scratch.buckets.data();
    for (const Arrival& item : items) ++starts[(item.offset >> shift) + 1];
    std::uint32_t total = 0;
    for (std::uint32_t& start : scratch.buckets) start = total += start;

    if (scratch.sorted.size() < items.size()) scratch.sorted.resize(2 * items.size());
    for (const Arrival& item : items) scratch.sorted[starts[item.offset >> shift]++] = item;
    return {scratch.sorted.data(), items.size()};
}

}  // namespace

std::span<const Arrival> Inbox::collect(Time end) {
    if (earliest_ >= end) return {};
    thread_local Scratch per_thread;
    Scratch& scratch = per_thread;
    const Time start = std::exchange(earliest_, never);
    std::size_t count = 0;
    std::size_t sources = 0;

    for (std::size_t word = 0; word < active_.size(); ++word) {
        for (std::uint64_t left = active_[word]; left != 0; left &= left - 1, ++sources) {
            const auto port = static_cast<std::uint32_t>(word * 64 + std::countr_zero(left));
            const Mailbox& mailbox = *mailboxes_[port];
            const std::uint32_t size = mailbox.size();
            if (scratch.gathered.size() < count + size) scratch.gathered.resize(2 * (count + size));
            Arrival* const out = &scratch.gathered[count];
            std::uint32_t due = 0;
            for (; due < size && mailbox[due].arrival < end; ++due) {
                out[due] = {port, static_cast<std::uint32_t>((mailbox[due].arrival - start).count())};
            }
            count += due;
            if (due < size) {
                earliest_ = std::min(earliest_, mailbox[due].arrival);
            } else {
                active_[word] &= ~(std::uint64_t{1} << port % 64);
            }
        }
    }

    std::span<Arrival> arrivals{scratch.gathered.data(), count};
    if (sources == 1) return arrivals;
    constexpr std::size_t few = 12;
    if (count > few) {
        arrivals = sort_roughly(arrivals, static_cast<std::uint32_t>((end - start).count()), scratch);
    }
    insertion_sort(arrivals);
    return arrivals;
}

Bytes Inbox::bytes_in_flight() const {
    Bytes total;
    for (const Mailbox* mailbox : mailboxes_) {
        for (std::uint32_t i = 0; i < mailbox->size(); ++i) {
            if (const Packet& packet = (*mailbox)[i].packet; !packet.is_link_frame()) total += packet.size();
        }
    }
    return total;
}

}  // namespace pcclab::fabric
