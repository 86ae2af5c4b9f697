#include "cluster/cluster.hpp"

#include <algorithm>
#include <cassert>
#include <functional>
#include <numeric>
#include <tuple>

namespace pcclab::cores {
namespace {

/// Keeps `items` in falling order. The vectors are a few items long, so this beats a heap.
template <class T, class Less>
[[gnu::always_inline]] inline void insert_falling(TrackedVector<T>& items, const T& item, Less less) {
    items.push_back(item);
    std::size_t i = items.size() - 1;
    for (; i > 0 && less(items[i - 1], item); --i) items[i] = items[i - 1];
    items[i] = item;
}

}  // namespace

Cluster::Cluster(const ClusterSettings& settings, std::shared_ptr<const Firmware> firmware)
    : settings_(settings),
      cycle_(settings.clock),
      idle_cores_(settings.cores),
      dispatcher_(settings.event_queue),
      instance_(std::move(firmware), settings.algo_slot, settings.instruction_budget,
                settings.context_overrun) {
    instance_.start_service_threads(settings.service_threads);
    std::iota(idle_cores_.rbegin(), idle_cores_.rend(), 0);
}

FlowId Cluster::add_flow() {
    if (!settings_.ideal) dispatcher_.add_flow();
    contexts_.push_back({});
    return contexts_.size() - 1;
}

void Cluster::tidy() {
    contexts_.tidy();
    dispatcher_.tidy();
    instance_.tidy();
}

std::optional<CcResult> Cluster::raise(Time now, FlowId flow, const Event& event) {
    if (settings_.ideal) return run(now, 0, flow, event).result;
    if (!idle_cores_.empty() && dispatcher_.pass(flow)) {
        occupy_core(now, flow, event);
        return std::nullopt;
    }
    switch (dispatcher_.offer(flow, event)) {
    case Dispatcher::Admission::queued:
        dispatch(now);
        break;
    case Dispatcher::Admission::merged:
        ++stats_.merged;
        break;
    case Dispatcher::Admission::dropped:
        ++stats_.dropped;
        instance_.count_dropped(flow, event);
        break;
    }
    return std::nullopt;
}

Cluster::Decision Cluster::complete() {
    assert(!handlers_.empty() && "a handler must be running");
    const Handler handler = handlers_.back();
    handlers_.pop_back();
    saturated_ = saturated_time(handler.end);
    insert_falling(idle_cores_, handler.core, std::less{});
    dispatcher_.release(handler.decision.flow);
    if (dispatcher_.waiting() != 0) dispatch(handler.end);
    return handler.decision;
}

void Cluster::dispatch(Time now) {
    while (!idle_cores_.empty() && dispatcher_.waiting() != 0) {
        const bool overloaded = dispatcher_.overloaded();
        std::optional<Dispatcher::Task> task = dispatcher_.take();
        if (!task) return;
        if (overloaded) task->event.flags |= tx_flag::overloaded;
        occupy_core(now, task->flow, task->event);
    }
}

[[gnu::flatten]] void Cluster::occupy_core(Time now, FlowId flow, const Event& event) {
    const std::uint32_t core = idle_cores_.back();
    idle_cores_.pop_back();
    if (idle_cores_.empty()) saturated_since_ = now;
    const Instance::Handled handled = run(now, core, flow, event);
    const Time duration = cycle_ * (std::uint64_t{handled.work.cycles} + settings_.event_cycles);
    busy_ += duration;
    instance_.last_handler_ends(now + duration);
    insert_falling(
        handlers_, Handler{now + duration, core, {flow, handled.result}},
        [](const Handler& a, const Handler& b) { return std::tie(a.end, a.core) < std::tie(b.end, b.core); });
}

Instance::Handled Cluster::run(Time now, std::uint32_t core, FlowId flow, const Event& event) {
    instance_.nic_state().now = now;
    instance_.nic_state().core = core;
    instance_.nic_state().flow = flow;
    ++stats_.handled[index_of(event.type)];
    return instance_.handle(event, contexts_[flow]);
}

void Cluster::take(Time now, const HostCall& call) {
    instance_.nic_state().now = now;
    if (running_) instance_.take(call);
}

Time Cluster::busy_time(Time now) const {
    Time busy = busy_;
    for (const Handler& handler : handlers_) busy -= std::max(handler.end - now, Time{});
    return busy;
}

void Cluster::stop(Time now) {
    running_ = false;
    busy_ = busy_time(now);
    saturated_ = saturated_time(now);
    for (const Handler& handler : handlers_) {
        insert_falling(idle_cores_, handler.core, std::less{});
        dispatcher_.release(handler.decision.flow);
    }
    handlers_.clear();
    while (const auto task = dispatcher_.take()) dispatcher_.release(task->flow);
}

void Cluster::start(Time now, std::shared_ptr<const Firmware> firmware) {
    stop(now);
    running_ = true;
    instance_.nic_state().now = now;
    instance_.restart(std::move(firmware));
    for (FlowId flow = 0; flow < contexts_.size(); ++flow) contexts_[flow] = {};
}

}  // namespace pcclab::cores
