// What `pcclab inspect` says about a trace of any format.
#include <algorithm>
#include <cassert>

#include "formats/operation_counts.hpp"
#include "formats/operation_sizes.hpp"
#include "formats/traces/trace_input.hpp"

namespace pcclab {

FileDescription describe_trace(const TraceInput& input) {
    assert(input.format != nullptr && "the trace must come from read_trace_files()");
    const Trace& trace = input.trace;
    // The groups of a trace that cannot be replayed are unknown.
    std::vector<const Trace::Rank*> users(trace.scripts.size());
    for (const Trace::Rank& rank : trace.ranks) users.at(rank.script) = &rank;
    OperationCounts counts;
    OperationSizes sizes;
    double bytes = 0;
    double compute_s = 0;
    for (std::size_t script = 0; script < trace.scripts.size(); ++script) {
        double own_s = 0;
        for (const TraceEvent& event : trace.scripts[script].events) {
            if (event.kind == TraceEvent::Kind::compute) own_s += to_seconds(event.duration);
            if (is_computation(event.kind) || event.kind == TraceEvent::Kind::receive) continue;
            ++counts[event.operation];
            const bool is_known = !input.refusal && users[script] != nullptr && event.splits.empty();
            sizes.add(event.operation, event.size,
                      is_known ? trace.groups[users[script]->groups[event.slot]].ranks.size() : 0);
            bytes += static_cast<double>(event.size.count());
        }
        compute_s = std::max(compute_s, own_s);
    }
    FileDescription json{{"format", input.format->name},
                         {"ranks", null_if_unset(input.world_size > 1 ? input.world_size : 0)},
                         {"programs", trace.scripts.size()},
                         {"operations", describe_counts(counts)},
                         {"sizes", sizes.describe()},
                         {"bytes", bytes},
                         {"compute_s", compute_s},
                         {"replayable", !input.refusal},
                         {"warnings", trace.remarks}};
    if (input.refusal) json["cannot_run"] = input.refusal->what();
    return json;
}

}  // namespace pcclab
