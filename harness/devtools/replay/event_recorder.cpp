#include "devtools/replay/event_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "backend/packet/firmware_report.hpp"

namespace pcclab {

EventRecorder::NicRecording* EventRecorder::active_recording(const cores::Instance& nic) {
    const auto found = recordings_.find(&nic);
    return found == recordings_.end() || found->second.ended || nic.nic_state().now >= filter_.until
               ? nullptr
               : &found->second;
}

void EventRecorder::add(NicRecording& recording, const ReplayStep& step) {
    // This limit is well within what the reader takes.
    constexpr std::size_t most_bytes = 100'000'000;
    if (recording.ended) return;
    recording.ended = bytes_ >= most_bytes;
    const std::string line =
        recording.ended ? "# Cut here: a run records 100 MB. Narrow it with --flow, --from or --until."
                        : line_of(step, recording.setup);
    recording.text += line + '\n';
    bytes_ += line.size() + 1;
}

void EventRecorder::after(cores::Instance& nic, const cores::FinishedHandler& handler) {
    if (!filter_.matches(nic, handler.event)) return;
    const std::uint32_t flow = handler.event.flow_tag;
    if (!recordings_.contains(&nic)) {
        // The recording starts with the globals, which earlier handlers may have changed. The snapshot's last
        // two steps, the context and the event, are dropped here and added below.
        Recording start = Recording::of(nic.snapshot(handler), scenario_.fabric.nic.probe);
        start.steps.resize(start.steps.size() - 2);
        start.firmware = stored_name(scenario_, nic.firmware().image());
        const std::string stem = fmt::format("host-{}", nic.nic_state().host);
        const auto others = std::ranges::count_if(recordings_, [&](const auto& entry) {
            return entry.first->nic_state().host == nic.nic_state().host;
        });
        recordings_[&nic] = {stem + (others == 0 ? "" : fmt::format("-{}", others + 1)) + ".replay",
                             &nic.firmware().image(), start.setup, start.heading() + start.steps_text()};
    }
    NicRecording* recording = active_recording(nic);
    if (recording == nullptr) return;
    if (recording->flows.insert(flow).second) {
        const step::SetContext found{flow, cores::join_context(handler.context, nic.found_past_context())};
        if (std::ranges::any_of(found.words, std::identity{})) add(*recording, {found});
    }
    step::HandleEvent handle =
        step_of(handler.event, nic.nic_state(), nic.has_read_traffic() ? nic.firmware().ports() : 0);
    if (handler.outcome.trap == cores::Trap::none) {
        handle.result = handler.result;
        handle.result->rate = std::min(handler.result.rate, cores::line_rate_units);
    }
    add(*recording, {handle});
}

void EventRecorder::on_call(cores::Instance& nic, const cores::HostCall& call) {
    if (NicRecording* recording = active_recording(nic)) add(*recording, step_of(call, nic.firmware()));
}

void EventRecorder::on_restart(cores::Instance& nic) {
    NicRecording* recording = active_recording(nic);
    if (recording == nullptr) return;
    if (&nic.firmware().image() != recording->image) {
        recording->text += "# Other firmware took over here.\n";
        recording->ended = true;
        return;
    }
    add(*recording, {step::Restart{}});
    for (const cores::HostCall& call : nic.firmware().calls()) add(*recording, step_of(call, nic.firmware()));
}

std::map<std::string, std::string> EventRecorder::files() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : recordings_) files[entry.second.name] = entry.second.text + "end\n";
    return files;
}

}  // namespace pcclab
