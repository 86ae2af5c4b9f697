// Attaches the debugger, the field watcher and the event recorder to a packet run.
#pragma once

#include "backend/common/instrument.hpp"
#include "devtools/handler_filter.hpp"
#include "system/table.hpp"

namespace pcclab {

struct DebugOptions {
    bool any() const { return uses_gdb() || !watch.empty() || record; }
    bool uses_gdb() const { return gdb_port >= 0; }

    /// A negative port means no debugger, and 0 means any free port.
    int gdb_port = -1;
    /// The paths of the fields to follow, such as "rtt.latest".
    std::vector<std::string> watch;
    bool record = false;
    /// The texts of --flow. They reach the filter once the run's QPs can be looked up.
    std::vector<std::string> flows;
    HandlerFilter filter;
};

/// What the tools saw in a run. The member of a tool that saw no handler, or was not used, stays empty.
struct DebugReport {
    bool gdb_stopped = false;
    /// Each watched field's least, greatest and last value.
    std::optional<Table> watched;
    /// What that table, the charts or watch.csv leave out.
    std::vector<std::string> watch_omissions;
    /// The names of the recordings in the result folder.
    std::vector<std::string> recordings;
    /// A warning for each text of --flow that matched nothing.
    std::vector<std::string> unmatched;
};

struct DebugListener {
    /// Receives the instructions for connecting GDB, just before the run waits for it.
    std::function<void(const std::string&)> gdb_waits;
    std::function<void(const DebugReport&)> finished;
};

/// Returns null if `options` ask for no tool. Throws InputError for a field, host or job that does not exist,
/// or a port that cannot be bound.
std::unique_ptr<Instrument> attach_debug_tools(Deployment& deployment, const DebugOptions& options,
                                               const DebugListener& listener);

}  // namespace pcclab
