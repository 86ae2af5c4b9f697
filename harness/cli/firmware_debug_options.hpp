// --gdb, --watch and --record, and the options that point them at a host, a flow and a time.
#pragma once

#include "backend/packet/instrument.hpp"
#include "cli/command.hpp"
#include "devtools/focus.hpp"

namespace pcclab {

struct DebugOptions {
    bool any() const { return gdb_port >= 0 || !watch.empty() || record; }

    int gdb_port = -1;
    std::vector<std::string> watch;
    bool record = false;
    Focus focus;
};

/// Those that need no fabric: all but --record and --host.
void add_replay_debug_options(const Command& command, DebugOptions& options);
void add_debug_options(const Command& command, DebugOptions& options);

/// The tool throws InputError, before the run, for a field, host or port that cannot be had.
InstrumentMaker debug_instrument(const DebugOptions& options);

}  // namespace pcclab
