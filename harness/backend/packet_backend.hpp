#pragma once

#include <functional>

#include "backend/instrument.hpp"
#include "backend/rtl_cores.hpp"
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
    /// Neither changes a result.
    Time window = never;
    bool backwards = false;
};

/// Simulates every packet, with the firmware on every NIC.
RunRecord run_packets(const Scenario& scenario, const PacketOptions& options = {});

}  // namespace pcclab
