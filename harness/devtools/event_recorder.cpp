#include "devtools/event_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backend/packet/firmware_report.hpp"

namespace pcclab {

EventRecorder::Tape* EventRecorder::running_tape(const cores::Instance& nic) {
    const auto found = tapes_.find(&nic);
    return found == tapes_.end() || found->second.ended || nic.nic_state().now >= focus_.until
               ? nullptr
               : &found->second;
}

void EventRecorder::add(Tape& tape, const ReplayStep& step) {
    // Well within what the reader takes.
    constexpr std::size_t most_bytes = 100'000'000;
    if (tape.ended) return;
    tape.ended = bytes_ >= most_bytes;
    const std::string line =
        tape.ended ? "# Cut here: a run records 100 MB. Narrow it with --flow, --from or --until."
                   : line_of(step, tape.setup);
    tape.text += line + '\n';
    bytes_ += line.size() + 1;
}

void EventRecorder::after(cores::Instance& nic, const cores::Handling& handling) {
    if (!focus_.has(nic, handling.event)) return;
    const std::uint32_t flow = handling.event.flow_tag;
    if (!tapes_.contains(&nic)) {
        // The handlers before this one may have changed the globals.
        Recording start = Recording::of(nic.snapshot(handling), scenario_.fabric.nic.probe);
        start.steps.resize(start.steps.size() - 2);
        start.firmware = stored_name(scenario_, nic.firmware().image());
        const std::string stem = fmt::format("host-{}", nic.nic_state().host);
        const auto others = std::ranges::count_if(
            tapes_, [&](const auto& entry) { return entry.first->nic_state().host == nic.nic_state().host; });
        tapes_[&nic] = {stem + (others == 0 ? "" : fmt::format("-{}", others + 1)) + ".replay",
                        &nic.firmware().image(), start.setup, start.heading() + start.steps_text()};
    }
    Tape* tape = running_tape(nic);
    if (tape == nullptr) return;
    if (tape->flows.insert(flow).second && handling.context != cores::Context{})
        add(*tape, {step::SetContext{flow, handling.context}});
    step::Handle handle =
        step_of(handling.event, nic.nic_state(), nic.has_read_traffic() ? nic.firmware().ports() : 0);
    if (handling.outcome.trap == cores::Trap::none) {
        handle.verdict = {std::min(handling.verdict.rate, cores::line_rate_units),
                          handling.verdict.wants_probe};
    }
    add(*tape, {handle});
}

void EventRecorder::on_call(cores::Instance& nic, const cores::HostCall& call) {
    if (Tape* tape = running_tape(nic)) add(*tape, step_of(call, nic.firmware()));
}

void EventRecorder::on_restart(cores::Instance& nic) {
    Tape* tape = running_tape(nic);
    if (tape == nullptr) return;
    if (&nic.firmware().image() != tape->image) {
        tape->text += "# Other firmware took over here.\n";
        tape->ended = true;
        return;
    }
    add(*tape, {step::Restart{}});
    for (const cores::HostCall& call : nic.firmware().calls()) add(*tape, step_of(call, nic.firmware()));
}

std::map<std::string, std::string> EventRecorder::files() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : tapes_) files[entry.second.name] = entry.second.text + "end\n";
    return files;
}

}  // namespace pcclab
