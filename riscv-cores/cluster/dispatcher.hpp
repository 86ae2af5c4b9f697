// The queue of events in front of a NIC's cores.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/event.hpp"
#include "state/packing_table.hpp"
#include "support/working_set.hpp"

namespace pcclab::cores {

/// A NIC numbers its flows from 0.
using FlowId = std::uint32_t;

/// The queue is bounded. An event merges into one of its type and flow that is still waiting, and a flow's
/// events leave one at a time, in order. The dispatcher knows nothing of time or firmware.
class Dispatcher {
public:
    enum class Admission : std::uint8_t { queued, merged, dropped };

    struct Task {
        FlowId flow;
        Event event;
    };

    explicit Dispatcher(std::uint32_t capacity) : capacity_(capacity) {}

    void add_flow() { flows_.push_back({}); }
    void tidy() { flows_.tidy(); }
    Admission offer(FlowId flow, const Event& event);
    /// This short cut does what offer() and take() would, if nothing waits and the event would come out
    /// unchanged. Otherwise it does nothing, and returns false.
    bool pass(FlowId flow) {
        if (waiting_ != 0 || flows_[flow].running || capacity_ <= 2) return false;
        return flows_[flow].running = true;
    }
    /// Removes the oldest event whose flow is not running. That flow then runs until `release`.
    std::optional<Task> take();
    void release(FlowId flow) { flows_[flow].running = false; }

    std::uint32_t waiting() const { return waiting_; }
    /// The queue is overloaded when it is half full or more.
    bool overloaded() const { return 2 * waiting_ >= capacity_; }

    void list_state(auto& state) { state(flows_, entries_, first_, last_, free_, waiting_); }

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    struct Entry {
        Task task;
        std::uint32_t next;
    };

    struct Flow {
        /// For each type of event that a transport has, this is the waiting entry that a new one would merge
        /// into.
        std::array<std::uint32_t, 5> open{none, none, none, none, none};
        bool running = false;
    };

    PackingTable<Flow> flows_;
    /// Two linked lists share these entries: the queue and the free list.
    TrackedVector<Entry> entries_;
    std::uint32_t first_ = none;
    std::uint32_t last_ = none;
    std::uint32_t free_ = none;
    std::uint32_t waiting_ = 0;
    std::uint32_t capacity_;
};

}  // namespace pcclab::cores
