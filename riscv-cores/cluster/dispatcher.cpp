#include "cluster/dispatcher.hpp"

#include <algorithm>

namespace pcclab::cores {
namespace {

void merge(Event& waiting, const Event& later) {
    // The ceiling is far above what the event's 16-bit fields can show, and far below overflow.
    constexpr std::uint32_t ceiling = 1U << 30;
    waiting.timestamp = later.timestamp;
    waiting.psn = later.psn;
    waiting.qp_number = later.qp_number;
    waiting.flags |= later.flags;
    waiting.count = std::min(waiting.count + later.count, ceiling);
    waiting.bytes = std::min(waiting.bytes + later.bytes, ceiling);
}

}  // namespace

Dispatcher::Admission Dispatcher::offer(FlowId flow, const Event& event) {
    std::uint32_t& open = flows_[flow].open[index_of(event.type)];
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
    flow.open[index_of(entry.task.event.type)] = none;
    return entry.task;
}

}  // namespace pcclab::cores
