#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/event.hpp"
#include "support/prefetch_list.hpp"

namespace pcclab::cores {

/// A NIC numbers its flows from 0.
using FlowId = std::uint32_t;

/// The event queue. It is bounded; an event merges into one of its type and flow that is still waiting;
/// and a flow's events leave one at a time, in order. It knows nothing of time or firmware.
class Dispatcher {
public:
    enum class Admission : std::uint8_t { queued, merged, dropped };

    struct Task {
        FlowId flow;
        Event event;
    };

    explicit Dispatcher(std::uint32_t capacity) : capacity_(capacity) {}

    void add_flow() { flows_.emplace_back(); }
    Admission offer(FlowId flow, const Event& event);
    /// Does as offer() and take() would, if nothing waits and the event would come out unchanged.
    bool pass(FlowId flow) {
        if (waiting_ != 0 || flows_[flow].running || capacity_ <= 2) return false;
        return flows_[flow].running = true;
    }
    /// Removes the oldest event whose flow is not running. That flow then runs until `release`.
    std::optional<Task> take();
    void release(FlowId flow) { flows_[flow].running = false; }

    std::uint32_t waiting() const { return waiting_; }
    /// Half full or more.
    bool overloaded() const { return 2 * waiting_ >= capacity_; }

    void outline(PrefetchList& footprint) const { footprint.add_items(entries_, 4); }
    void outline(PrefetchList& footprint, FlowId flow) const { footprint.add(flows_[flow]); }

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    struct Entry {
        Task task;
        std::uint32_t next;
    };

    struct Flow {
        /// For each type, the waiting entry that a new event would merge into.
        std::array<std::uint32_t, event_types.size()> open{none, none, none, none, none};
        bool running = false;
    };

    std::vector<Flow> flows_;
    /// Two linked lists share this: the queue and the free entries.
    std::vector<Entry> entries_;
    std::uint32_t first_ = none;
    std::uint32_t last_ = none;
    std::uint32_t free_ = none;
    std::uint32_t waiting_ = 0;
    std::uint32_t capacity_;
};

}  // namespace pcclab::cores
