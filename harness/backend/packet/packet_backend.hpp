#pragma once

#include <functional>
#include <optional>

#include "backend/packet/instrument.hpp"
#include "backend/packet/rtl_cores.hpp"
#include "engine/thread_options.hpp"
#include "kernel/kernel.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct PacketOptions {
    fabric::Kernel kernel = fabric::run_on_systemc;
    /// Called often, with the simulated time and the share of the run that is done. Returning false
    /// interrupts it.
    std::function<bool(Time, double)> progress;
    std::vector<InstrumentMaker> instruments;
    SeriesWatcher watcher;
    WaveRequest waves;
    /// Where the scenario does not say how many. By default one for each core.
    std::optional<std::size_t> most_threads;
    /// For tests, since neither changes a result.
    Time window = never;
    std::optional<fabric::ThreadOptions> threading;
};

/// Simulates every packet, with the firmware on every NIC. Throws InputError if that would not fit in memory.
RunRecord run_packets(const Scenario& scenario, const PacketOptions& options = {});

}  // namespace pcclab
