#include "workload/trace/trace.hpp"

#include <fmt/core.h>

#include <utility>

#include "support/text.hpp"

namespace pcclab {

std::uint32_t TraceScript::add(TraceEvent event) {
    if (events.size() == max_trace_events) {
        throw InputError({file, event.line},
                         fmt::format("there are over {} operations", with_commas(max_trace_events)),
                         "capture fewer iterations");
    }
    events.push_back(std::move(event));
    return static_cast<std::uint32_t>(events.size() - 1);
}

std::uint32_t TraceScript::issue(TraceEvent event) {
    event.after = std::exchange(awaited, {});
    return add(std::move(event));
}

void TraceScript::run(TraceEvent event) {
    const bool blocks = event.kind == TraceEvent::Kind::collective || event.kind == TraceEvent::Kind::receive;
    const std::uint32_t index = issue(std::move(event));
    if (blocks) wait_for(index);
}

}  // namespace pcclab
