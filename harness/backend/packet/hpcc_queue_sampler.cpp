#include "backend/packet/hpcc_queue_sampler.hpp"

namespace pcclab {

HpccQueueSampler::HpccQueueSampler(const fabric::Fabric& fabric, const HpccOutputs& outputs)
    : fabric_(fabric),
      outputs_(outputs),
      next_(outputs.qlen.empty() ? never : outputs.qlen_from),
      census_{never} {}

void HpccQueueSampler::visit(Time now) {
    census_.time = now;
    census_.ports.resize(fabric_.wiring().ports() - fabric_.wiring().endpoints());
    for (const auto& one : fabric_.switches()) {
        auto counts = census_.ports.begin() + (one->first_port() - fabric_.wiring().endpoints());
        for (std::uint32_t port = 0; port < one->ports().size(); ++port, ++counts) {
            const auto kilobytes = static_cast<std::size_t>(one->meter(port).depth().count() / 1000);
            if (kilobytes >= counts->size()) counts->resize(kilobytes + 1);
            ++(*counts)[kilobytes];
        }
    }
    if ((now + outputs_.origin) % 100ms == Time{}) written_.push_back(whole_census());
    next_ = now < outputs_.qlen_until ? now + 1us : never;
}

const QueueLengthHistogram& HpccQueueSampler::whole_census() {
    fabric_.share_by_port(census_.ports, fabric_.wiring().endpoints());
    return census_;
}

void HpccQueueSampler::list_state(State& state) {
    if (!state.is_reading()) whole_census();
    state(next_, census_, written_);
}

std::vector<QueueLengthHistogram> HpccQueueSampler::finish() {
    if (census_.time != never && (written_.empty() || written_.back().time != census_.time)) {
        written_.push_back(whole_census());
    }
    return std::move(written_);
}

}  // namespace pcclab
