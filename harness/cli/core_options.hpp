// The options that put firmware on the RTL core and draw its signals, and what `run` says of it afterwards.
#pragma once

#include "backend/packet/rtl_cores.hpp"
#include "cli/command.hpp"
#include "scenario/load.hpp"

namespace pcclab {

/// Adds --core and --core-hosts, which stand for scenario keys.
void add_core_options(const Command& command, ScenarioRequest& request);

/// The --waves options as the user typed them. An empty one was not given.
struct WaveOptions {
    /// Throws InputError.
    WaveRequest request() const;

    std::string file;
    int host = -1;
    std::string from;
    std::string span;
};

void add_wave_options(const Command& command, WaveOptions& options);

/// Says how much ran on RTL cores, if any did, and what the waves hold.
void say_rtl_work(const RunRecord& record, const WaveRequest& waves);

}  // namespace pcclab
