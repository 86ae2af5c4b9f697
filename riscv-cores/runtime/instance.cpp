#include "runtime/instance.hpp"

#include "runtime/frame.hpp"

namespace pcclab::cores {

Instance::Instance(std::shared_ptr<const Firmware> firmware, std::uint32_t slot, std::uint32_t budget)
    : slot_(slot), call_{.budget = budget}, services_(firmware->image()) {
    restart(std::move(firmware));
}

void Instance::restart(std::shared_ptr<const Firmware> firmware) {
    for (std::uint32_t port = 0; port < live_ports(); ++port) {
        retired_.emplace_back(firmware_, live_slot(port));
    }
    firmware_ = std::move(firmware);
    engine_ = engine_maker_ ? engine_maker_(*firmware_)
                            : std::shared_ptr<const Engine>{firmware_, &firmware_->engine()};
    ram_.clear();
    takes_fast_path_ = false;
    written_until_.clear();
    known_.clear();
    const Image& image = firmware_->image();
    services_.use_image(image);
    services_.histograms = firmware_->histograms();
    call_.entry = image.header.algo;
    call_.arguments = {image.context(), image.frame() + offsetof(pcclab_frame, event),
                       image.frame() + offsetof(pcclab_frame, attr),
                       image.frame() + offsetof(pcclab_frame, results)};
    call_.watched_bytes = image.frame() - PCCLAB_RAM_BASE - PCCLAB_STACK_BYTES;
    for (FirmwareMonitor* monitor : monitors_) monitor->on_restart(*this);
}

void Instance::use_engine(EngineMaker maker) {
    engine_maker_ = std::move(maker);
    engine_ = engine_maker_(*firmware_);
}

void Instance::attach(FirmwareMonitor& monitor) {
    monitors_.push_back(&monitor);
    takes_fast_path_ = false;
}

Memory Instance::memory() {
    if (ram_.empty()) ram_ = firmware_->ram();
    return memory_ = {firmware_->image().rom, ram_};
}

[[gnu::flatten]] Instance::Handled Instance::handle(const Event& event, Context& context) {
    services_.clear_watch_hits();
    call_.event_bit = static_cast<std::uint8_t>(1U << static_cast<int>(event.type));
    const auto run_fast_path = [&] {
        fill(frame_in(ram_), event, context, slot_);
        return engine_->run(call_, memory_, services_);
    };
    const CallOutcome outcome = takes_fast_path_ ? run_fast_path() : run_slow_path(event, context);

    const pcclab_frame& frame = frame_in(ram_);
    CcResult result = result_in(frame);
    if (outcome.trap != Trap::none || result.rate - 1 >= line_rate_units || services_.needs_review)
        [[unlikely]] {
        review({event, context, outcome, result});
        result.rate = std::min(result.rate, line_rate_units);
    }
    std::memcpy(context.data(), frame.context, sizeof context);
    services_.nic_state.instructions += outcome.work.instructions;
    services_.nic_state.cycles += outcome.work.cycles;
    return {result, outcome.work};
}

/// Runs the first handler, which copies the RAM, and every handler that monitors see.
[[gnu::noinline]] CallOutcome Instance::run_slow_path(const Event& event, const Context& context) {
    const Memory own = memory();
    takes_fast_path_ = monitors_.empty();
    fill(frame_in(ram_), event, context, slot_);
    Call call = call_;
    for (FirmwareMonitor* monitor : monitors_) {
        if (Tracer* tracer = monitor->before(*this, event)) call.tracer = tracer;
    }
    const CallOutcome outcome =
        (call.tracer != nullptr ? firmware_->engine() : *engine_).run(call, own, services_);
    for (FirmwareMonitor* monitor : monitors_)
        monitor->after(*this, {event, context, outcome, result_in(frame_in(ram_))});
    return outcome;
}

std::optional<ByteString> Instance::take(const HostCall& call) {
    memory();
    for (FirmwareMonitor* monitor : monitors_) monitor->on_call(*this, call);
    return FirmwareCaller{firmware_->image(), firmware_->engine(), firmware_->ports(), ram_, services_}.make(
        call);
}

const pcclab_slot& Instance::live_slot(std::uint32_t port) const {
    const auto* device =
        reinterpret_cast<const pcclab_device*>(&ram_[firmware_->image().header.device - PCCLAB_RAM_BASE]);
    return device->slots[port][slot_position(slot_)];
}

}  // namespace pcclab::cores
