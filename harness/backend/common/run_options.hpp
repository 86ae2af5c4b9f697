// How a caller watches and steers a run. No option changes its figures.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backend/common/checkpoint_options.hpp"
#include "backend/common/instrument.hpp"
#include "engine/thread_options.hpp"
#include "kernel/kernel.hpp"
#include "results/series.hpp"
#include "topology/topology.hpp"

namespace pcclab {

class ProcessLink;

/// A request for the waveforms of one NIC's cores.
struct WaveRequest {
    /// No waveforms are written if the file name is empty.
    std::string file;
    /// The default is the first of the hosts that run on the RTL core.
    std::optional<fabric::HostId> host;
    /// Each handler that starts in this span of the scenario's clock is recorded whole.
    Time from{};
    Time span = 100us;
};

/// Every back end takes `progress` and `watcher`. The rest are for one that simulates packets.
struct RunOptions {
    fabric::Kernel kernel = fabric::run_on_systemc_if_unused;
    /// This is called often, with the simulated time and the share of the run that is done. Returning false
    /// interrupts the run.
    std::function<bool(Time, double)> progress;
    std::vector<InstrumentMaker> instruments;
    SeriesWatcher watcher;
    WaveRequest waves;
    /// The delays behind the causes are sampled about as often as can be, which may double the run's time.
    bool samples_closely = false;
    /// This limits the threads if the scenario does not say how many. The default is one for each core.
    std::optional<std::size_t> most_threads;
    CheckpointOptions checkpoints;
    /// If this is set, the run is shared with the processes that it reaches. All must give the same options,
    /// and only the first gets a whole record.
    ProcessLink* link = nullptr;
    /// Tests set these two, to check that neither changes a result.
    Time window = never;
    std::optional<fabric::ThreadOptions> threading;
};

}  // namespace pcclab
