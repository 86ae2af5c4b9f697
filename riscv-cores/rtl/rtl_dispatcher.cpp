#include "rtl/rtl_dispatcher.hpp"

#include <dispatcher/Vpcc_dispatcher.h>

#include <cstring>

#include "rtl/verilated_context.hpp"

namespace pcclab::cores {

// event_t has Event's layout, as far as the events of RoCE use it.
constexpr std::size_t event_bytes = offsetof(Event, uet);
static_assert(event_bytes == sizeof(Vpcc_dispatcher::offer_event_i));

RtlDispatcher::RtlDispatcher(std::uint32_t cores, std::uint32_t capacity)
    : model_(std::make_unique<Vpcc_dispatcher>(&verilated_context())) {
    if (cores > most_cores || capacity > most_events)
        throw std::invalid_argument("the RTL dispatcher is smaller");
    model_->cores_i = static_cast<CData>(cores);
    model_->capacity_i = static_cast<SData>(capacity);
    reset();
}

RtlDispatcher::~RtlDispatcher() = default;

void RtlDispatcher::reset() {
    cores::reset(*model_);
}

RtlDispatcher::Cycle RtlDispatcher::clock(std::uint32_t finished, const Dispatcher::Task* offer) {
    Vpcc_dispatcher& model = *model_;
    model.finished_i = static_cast<SData>(finished);
    model.offer_i = offer != nullptr;
    if (offer != nullptr) {
        model.offer_flow_i = offer->flow;
        std::memcpy(model.offer_event_i.data(), &offer->event, event_bytes);
    }
    model.clk_i = 0;
    model.eval();

    Cycle cycle;
    if (offer != nullptr && model.offer_ready_o != 0) {
        using enum Dispatcher::Admission;
        cycle.admission = model.merged_o != 0 ? merged : model.dropped_o != 0 ? dropped : queued;
    }
    if (model.release_o != 0) cycle.release = {model.release_core_o, model.release_flow_o};
    if (model.start_o != 0) {
        cycle.start = {model.start_core_o, {model.start_flow_o}};
        std::memcpy(static_cast<void*>(&cycle.start->task.event), model.start_event_o.data(), event_bytes);
    }
    model.clk_i = 1;
    model.eval();
    check_assertions();
    return cycle;
}

}  // namespace pcclab::cores
