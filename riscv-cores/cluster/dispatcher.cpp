#include "cluster/dispatcher.hpp"

#include <algorithm>
#include <utility>

namespace pcclab::cores {
namespace {

/// A NIC has one transport, so the events of UET take the places of RoCE's last three.
std::size_t merge_place(EventType type) {
    return index_of(type) - (is_of_uet(type) ? index_of(EventType::sack) - index_of(EventType::ack) : 0);
}

/// The later event stands for both, with the counts of both.
[[gnu::noinline]] void merge_uet(Event& waiting, const Event& later, std::uint32_t ceiling) {
    const Event earlier = std::exchange(waiting, later);
    waiting.count = std::min(earlier.count + later.count, ceiling);
    if (later.type == EventType::trim) waiting.bytes = std::min(earlier.bytes + later.bytes, ceiling);
    for (const auto count : {&UetDetails::arrived, &UetDetails::marked, &UetDetails::trimmed})
        waiting.uet.*count =
            static_cast<std::uint16_t>(std::min(earlier.uet.*count + later.uet.*count, UINT16_MAX));
}

void merge(Event& waiting, const Event& later) {
    // The ceiling is far above what the event's 16-bit fields can show, and far below overflow.
    constexpr std::uint32_t ceiling = 1U << 30;
    if (is_of_uet(later.type)) return merge_uet(waiting, later, ceiling);
    waiting.timestamp = later.timestamp;
    waiting.psn = later.psn;
    waiting.qp_number = later.qp_number;
    waiting.flags |= later.flags;
    waiting.count = std::min(waiting.count + later.count, ceiling);
    waiting.bytes = std::min(waiting.bytes + later.bytes, ceiling);
}

}  // namespace

Dispatcher::Admission Dispatcher::offer(FlowId flow, const Event& event) {
    std::uint32_t& open = flows_[flow].open[merge_place(event.type)];
    if (open != none) {
        merge(entries_[open].task.event, event);
        return Admission::merged;
    }
    if (waiting_ == capacity_) return Admission::dropped;

    std::uint32_t index = free_;
    if (index == none) {
        index = static_cast<std::uint32_t>(entries_.size());
        entries_.emplace_back();
    } else {
        free_ = entries_[index].next;
    }
    entries_[index] = {{flow, event}, none};
    (last_ == none ? first_ : entries_[last_].next) = index;
    last_ = index;
    ++waiting_;
    // Each RTT event is a measurement of its own.
    if (event.type != EventType::rtt) open = index;
    return Admission::queued;
}

std::optional<Dispatcher::Task> Dispatcher::take() {
    std::uint32_t previous = none;
    std::uint32_t index = first_;
    while (index != none && flows_[entries_[index].task.flow].running) {
        previous = index;
        index = entries_[index].next;
    }
    if (index == none) return std::nullopt;

    Entry& entry = entries_[index];
    (previous == none ? first_ : entries_[previous].next) = entry.next;
    if (last_ == index) last_ = previous;
    entry.next = free_;
    free_ = index;
    --waiting_;

    Flow& flow = flows_[entry.task.flow];
    flow.running = true;
    flow.open[merge_place(entry.task.event.type)] = none;
    return entry.task;
}

}  // namespace pcclab::cores
