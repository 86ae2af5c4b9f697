#include "runtime/instance.hpp"

#include <algorithm>

#include "runtime/frame.hpp"

namespace pcclab::cores {

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
Instance::Instance(std::shared_ptr<const Firmware> firmware, std::uint32_t slot, std::uint32_t budget,
                   ContextOverrun overrun)
    : slot_(slot), call_{.budget = budget}, services_(firmware->image()), overrun_(overrun) {
    restart(std::move(firmware));
}

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
void Instance::restart(std::shared_ptr<const Firmware> firmware) {
    for (std::uint32_t port = 0; port < live_ports(); ++port) {
        retired_.emplace_back(firmware_, combined_slot(port));
    }
    firmware_ = std::move(firmware);
    engine_ = engine_maker_ ? engine_maker_(*firmware_)
                            : std::shared_ptr<const Engine>{firmware_, &firmware_->engine()};
    ram_.clear();
    takes_fast_path_ = false;
    prepared_.reset();
    written_until_.clear();
    known_.clear();
    services_.bad_calls.clear();
    bad_calls_reported_ = 0;
    has_overrun_ = false;
    past_contexts_ = {};
    counter_sets_.assign(firmware_->catalog().threads_per_counter_set != 0 ? firmware_->ports() : 0, {});
    next_service_ = services_.nic_state.now;
    services_.service_handler = firmware_->service_handler();
    const Image& image = firmware_->image();
    frame_ = image.frame();
    has_needs_ = image.needs.context_bytes != 0;
    services_.use_image(image);
    services_.histograms = firmware_->histograms();
    call_.entry = image.header.algo;
    call_.arguments = {image.context(), image.frame() + offsetof(pcclab_frame, event),
                       image.frame() + offsetof(pcclab_frame, attr),
                       image.frame() + offsetof(pcclab_frame, results)};
    call_.watched_bytes = image.frame() - PCCLAB_RAM_BASE - PCCLAB_STACK_BYTES;
    restart_checked_build();
    for (FirmwareMonitor* monitor : monitors_) monitor->on_restart(*this);
}

void Instance::use_engine(EngineMaker maker) {
    engine_maker_ = std::move(maker);
    engine_ = engine_maker_(*firmware_);
    takes_fast_path_ = false;
    prepared_.reset();
}

void Instance::attach(FirmwareMonitor& monitor) {
    monitors_.push_back(&monitor);
    takes_fast_path_ = false;
    prepared_.reset();
}

Memory Instance::memory() {
    if (ram_.empty()) {
        ram_ = firmware_->ram();
        const std::uint32_t bytes =
            overrun_ == ContextOverrun::warn ? overrun_context_bytes : firmware_->image().context_bytes();
        ram_.resize(ram_.size() + bytes - sizeof(Context));
    }
    return {firmware_->image().rom, ram_};
}

CcResult Instance::last_result() {
    return result_in(frame_in(ram_, frame_), has_needs_);
}

[[gnu::flatten]] Instance::Handled Instance::handle(const Event& event, Context& context) {
    begin_handler(event);
    if (!prepared_) [[unlikely]] {
        return handle_slowly(event, context);
    }
    pcclab_frame& guest = frame_in(ram_, frame_);
    fill(guest, event, context, slot_);
    Translation::Frame frame{call_, prepared_->entry, prepared_->bounds};
    const bool has_returned = prepared_->run(frame);
    const CcResult result = result_in(guest, has_needs_);
    if (!has_returned || frame.has_hits() || result.rate - 1 >= line_rate_units)
        return conclude_translated(event, context, frame, has_returned);
    return take_result(guest, context, result, unpack_work(frame.hart.bias));
}

[[gnu::noinline]] Instance::Handled Instance::handle_slowly(const Event& event, Context& context) {
    const CallOutcome outcome = execute(event, context);
    if (checked_.nic) run_checked_handler({event, context, outcome, last_result()});
    return conclude(event, context, outcome);
}

CallOutcome Instance::execute(const Event& event, const Context& context) {
    if (!takes_fast_path_) return run_slow_path(event, context);
    fill(frame_in(ram_, frame_), event, context, slot_);
    return engine_->run(call_, memory(), services_);
}

[[gnu::noinline]] Instance::Handled Instance::conclude_translated(const Event& event, Context& context,
                                                                  Translation::Frame& frame,
                                                                  bool has_returned) {
    return conclude(
        event, context,
        firmware_->engine().go_on(frame, has_returned, call_, {firmware_->image().rom, ram_}, services_));
}

Instance::Handled Instance::conclude(const Event& event, Context& context, const CallOutcome& outcome) {
    const pcclab_frame& frame = frame_in(ram_, frame_);
    CcResult result = last_result();
    if (outcome.trap != Trap::none || result.rate - 1 >= line_rate_units || services_.needs_review)
        [[unlikely]] {
        review({event, context, outcome, result});
        result.rate = std::min(result.rate, line_rate_units);
    }
    return take_result(frame, context, result, outcome.work);
}

Instance::Handled Instance::take_result(const pcclab_frame& frame, Context& context, CcResult result,
                                        CallCost work) {
    std::memcpy(context.data(), frame.context, sizeof context);
    services_.nic_state.instructions += work.instructions;
    services_.nic_state.cycles += work.cycles;
    return {result, work};
}

/// Whatever only some firmware needs is done on the slow path, so that other firmware pays nothing for it.
bool Instance::needs_slow_path() const {
    const Algorithm* algorithm = firmware_->catalog().in_slot(slot_);
    return !monitors_.empty() || overrun_ == ContextOverrun::warn || !counter_sets_.empty() ||
           services_.service_handler != 0 || firmware_->image().reads_sent_bytes ||
           (algorithm != nullptr && !algorithm->counter_maxima.empty());
}

/// Runs the first handler, which copies the RAM, and every handler if needs_slow_path().
[[gnu::noinline]] CallOutcome Instance::run_slow_path(const Event& event, const Context& context) {
    const Memory own = memory();
    takes_fast_path_ = !needs_slow_path();
    if (takes_fast_path_ && !engine_maker_ && !checked_.nic)
        prepared_ = firmware_->engine().prepare(call_, own);
    run_service_threads();
    select_counter_set();
    NicState& state = services_.nic_state;
    if (firmware_->image().reads_sent_bytes) {
        state.flow_sent = sent_by(state.flow) += event.type == EventType::tx ? event.bytes : 0;
    }
    if (overrun_ == ContextOverrun::warn) {
        select_flow(state.flow);
        if (!has_overrun_) look_for_overrun(event, context);
    }
    fill(frame_in(ram_, frame_), event, context, slot_);
    Call call = call_;
    for (FirmwareMonitor* monitor : monitors_) {
        if (Tracer* tracer = monitor->before(*this, event)) call.tracer = tracer;
    }
    const Engine& engine = call.tracer != nullptr ? firmware_->engine() : *engine_;
    const CallOutcome outcome = engine.run(call, own, services_);
    wrap_counters();
    for (FirmwareMonitor* monitor : monitors_)
        monitor->after(*this, {event, context, outcome, last_result()});
    return outcome;
}

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
std::optional<ByteString> Instance::take(const HostCall& call) {
    memory();
    run_service_threads();
    return make_call(call);
}

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
std::optional<ByteString> Instance::make_call(const HostCall& call) {
    for (FirmwareMonitor* monitor : monitors_) monitor->on_call(*this, call);
    std::optional<ByteString> response =
        FirmwareCaller{firmware_->image(), firmware_->engine(), firmware_->ports(), ram_, services_}.make(
            call);
    wrap_counters();
    report_bad_calls(nullptr);
    if (checked_.nic) run_checked_call(call);
    return response;
}

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
void Instance::run_service_threads() {
    // After a long silence only the last rounds are run, so that idle time stays cheap.
    constexpr std::int64_t most_rounds = 100;
    const auto [count, period] = service_threads_;
    const Time now = services_.nic_state.now;
    if (services_.service_handler == 0 || count == 0) return;
    next_service_ += period * std::max<std::int64_t>((now - next_service_) / period + 1 - most_rounds, 0);
    for (; next_service_ <= now; next_service_ += period) {
        for (std::uint32_t thread = 0; thread < count; ++thread)
            make_call(ServiceCall{thread, next_service_});
    }
}

void Instance::count_dropped(std::uint32_t flow, const Event& event) {
    if (firmware_->image().reads_sent_bytes && event.type == EventType::tx) sent_by(flow) += event.bytes;
}

std::uint32_t& Instance::sent_by(std::uint32_t flow) {
    if (flow >= sent_by_flow_.size()) sent_by_flow_.resize(flow + 1);
    return sent_by_flow_[flow];
}

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
void Instance::list_state(State& state) {
    std::shared_ptr<const Firmware> firmware = firmware_;
    state.by_name(firmware);
    State::require(firmware != nullptr);
    if (firmware != firmware_) restart(firmware);
    if (state.value(!ram_.empty())) {
        const std::span<std::uint8_t> ram = memory().ram();
        state.bytes(ram.data(), ram.size());
    }
    state(services_, written_until_, warnings_, known_, bad_calls_reported_, has_overrun_, past_contexts_,
          counter_sets_, sent_by_flow_, next_service_, checked_.flows, checked_.has_differed);
    retired_.resize(state.length(retired_.size()));
    for (auto& [earlier, slot] : retired_) {
        state.by_name(earlier);
        state.bytes(&slot, sizeof slot);
    }
    if (!state.value(checked_.nic != nullptr)) return stop_checked_build();
    State::require(checked_.nic != nullptr);
    checked_.nic->list_state(state);
}

}  // namespace pcclab::cores
