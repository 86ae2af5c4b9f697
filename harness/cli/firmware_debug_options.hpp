// --gdb, --watch and --record, and the options that point them at a host, a flow and a time.
#pragma once

#include "cli/command.hpp"
#include "devtools/debug_instrument.hpp"

namespace pcclab {

void add_flow_option(const Command& command, std::vector<std::string>& flows);
/// Adds the options that need no fabric: all but --record and --host.
void add_replay_debug_options(const Command& command, DebugOptions& options);
void add_debug_options(const Command& command, DebugOptions& options);

/// Attaches the tools that `options` ask for, and prints what they saw when the run ends.
InstrumentMaker debug_instrument(const DebugOptions& options);

}  // namespace pcclab
