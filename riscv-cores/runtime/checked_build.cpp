// The part of Instance that runs the firmware's checked build beside the optimised one.
//
// The checked build is the same source, less optimised and with tests for undefined behaviour. It runs on a
// second Instance, with its own RAM and contexts, since the two builds have different addresses. It is given
// each event and host call just after the optimised build, and the same readings of every clock and counter.
// Only warnings come back from it, so its cycles, prints and counters change no figure of a run.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/fault.hpp"
#include "runtime/frame.hpp"
#include "runtime/instance.hpp"

namespace pcclab::cores {
namespace {

/// A checked handler may run this many times the instructions that an optimised one may.
constexpr std::uint64_t checked_budget_factor = 16;

std::string answer_text(const Image& image, const CallOutcome& outcome, CcResult result) {
    if (outcome.trap != Trap::none) return describe_trap(image, outcome);
    return fmt::format("returned rate {}{}", result.rate, extras_text(result));
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
void Instance::restart_checked_build() {
    checked_ = {.monitors = std::move(checked_.monitors)};
    services_.readings = nullptr;
    if (!firmware_->checked()) return;
    const auto budget = std::min<std::uint64_t>(call_.budget * checked_budget_factor, INT32_MAX);
    // NOLINTNEXTLINE(modernize-make-unique): the recursion would be reported inside the library
    checked_.nic.reset(
        new Instance{firmware_->checked(), slot_, static_cast<std::uint32_t>(budget), overrun_});
    checked_.nic->services_.readings = services_.readings = std::make_shared<CounterReadings>();
    for (FirmwareMonitor* monitor : checked_.monitors) checked_.nic->attach(*monitor);
}

void Instance::stop_checked_build() {
    checked_.nic.reset();
    services_.readings = nullptr;
}

void Instance::attach_to_checked_build(FirmwareMonitor& monitor) {
    checked_.monitors.push_back(&monitor);
    if (checked_.nic) checked_.nic->attach(monitor);
}

/// Returns the checked build's context for the current flow. A word that has changed since the flow's last
/// handler was set from outside, as a recording does, and is set for the checked build too.
Instance::CheckedFlow& Instance::checked_flow(const Context& found) {
    const std::uint32_t number = services_.nic_state.flow;
    while (number >= checked_.flows.size()) checked_.flows.push_back({});
    CheckedFlow& flow = checked_.flows[number];
    if (found == flow.optimised) return flow;
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (found[i] != flow.optimised[i]) flow.checked[i] = found[i];
    }
    return flow;
}

void Instance::run_checked_handler(const FinishedHandler& handler) {
    Instance& nic = *checked_.nic;
    const Event& event = handler.event;
    const NicState& state = nic.nic_state() = services_.nic_state;
    if (nic.firmware_->image().reads_sent_bytes)
        nic.sent_by(state.flow) = state.flow_sent - (event.type == EventType::tx ? event.bytes : 0);
    CheckedFlow& flow = checked_flow(handler.context);
    services_.readings->rewind();
    nic.begin_handler(event);
    const CallOutcome outcome = nic.execute(event, flow.checked);
    const pcclab_frame& left = frame_in(nic.ram_, nic.frame_);
    const FinishedHandler again{event, flow.checked, outcome, nic.last_result()};
    nic.report_bad_calls(&again);
    take_checked_warnings();
    services_.readings->clear();

    pcclab_frame& own = frame_in(ram_, frame_);
    std::ranges::copy(left.context, flow.checked.begin());
    std::ranges::copy(own.context, flow.optimised.begin());
    const bool has_trapped = outcome.trap != Trap::none;
    const bool is_same =
        handler.outcome.trap != Trap::none ? has_trapped : !has_trapped && again.result == handler.result;
    if (is_same) return;
    if (checked_.answers && !has_trapped) {
        std::ranges::copy(left.results, own.results);
        own.word = left.word;
        return;
    }
    report_difference(handler, again);
    // The checked build goes on from the state that the run has, where its findings mean most.
    flow.checked = flow.optimised;
    if (has_trapped) stop_checked_build();
}

void Instance::report_difference(const FinishedHandler& optimised, const FinishedHandler& checked) {
    const bool has_trapped = checked.outcome.trap != Trap::none;
    if (std::exchange(checked_.has_differed, true) && !has_trapped) return;
    const std::shared_ptr<const Image>& image = checked_.nic->firmware_->shared_image();
    warnings_.push_back({FirmwareWarning::Kind::builds_differ,
                         image,
                         {has_trapped ? checked.outcome.pc : image->header.algo},
                         std::uint64_t{has_trapped},
                         optimised.event,
                         services_.nic_state.now,
                         services_.nic_state.host,
                         fmt::format("the optimised build {}, but the checked build {}",
                                     answer_text(firmware_->image(), optimised.outcome, optimised.result),
                                     answer_text(*image, checked.outcome, checked.result))});
}

// NOLINTNEXTLINE(misc-no-recursion): a checked build has none of its own
void Instance::run_checked_call(const HostCall& call) {
    Instance& nic = *checked_.nic;
    nic.nic_state() = services_.nic_state;
    services_.readings->rewind();
    try {
        nic.take(call);
        take_checked_warnings();
    } catch (const FirmwareFault& fault) {
        nic.report_bad_calls(nullptr);
        take_checked_warnings();
        warnings_.push_back(checked_build_fault(nic.firmware_->shared_image(), fault.what()));
        stop_checked_build();
        return;
    }
    services_.readings->clear();
}

/// Takes what only the checked build can find. The optimised build raises every other warning itself, and
/// also that of a division by zero unless the compiler has removed the division.
void Instance::take_checked_warnings() {
    using Kind = FirmwareWarning::Kind;
    for (FirmwareWarning& warning : checked_.nic->warnings_) {
        const bool is_new_division =
            warning.kind == Kind::zero_divisor &&
            std::ranges::count(services_.watch_hits, WatchKind::zero_divisor, &WatchHit::kind) == 0;
        if (warning.kind == Kind::undefined || is_new_division) warnings_.push_back(std::move(warning));
    }
    checked_.nic->warnings_.clear();
}

}  // namespace pcclab::cores
