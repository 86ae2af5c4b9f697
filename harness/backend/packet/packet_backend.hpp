// The packet back end, which simulates every packet and runs the firmware on every NIC.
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
    fabric::Kernel kernel = fabric::run_on_systemc_if_unused;
    /// This is called often, with the simulated time and the share of the run that is done. Returning false
    /// interrupts the run.
    std::function<bool(Time, double)> progress;
    std::vector<InstrumentMaker> instruments;
    SeriesWatcher watcher;
    WaveRequest waves;
    /// This limits the threads if the scenario does not say how many. The default is one for each core.
    std::optional<std::size_t> most_threads;
    /// Tests set these two, to check that neither changes a result.
    Time window = never;
    std::optional<fabric::ThreadOptions> threading;
};

/// Throws InputError if the run would not fit in memory.
RunRecord run_packets(const Scenario& scenario, const PacketOptions& options = {});

}  // namespace pcclab
