// One run in this process, from a loaded scenario to its result folder. This is what `pcclab run` does.
#pragma once

#include "backend/packet/packet_backend.hpp"
#include "experiment/runner/checkpoint_keeper.hpp"
#include "experiment/runner/exit_status.hpp"
#include "observe/capture/capture.hpp"
#include "observe/metrics/metrics_server.hpp"
#include "results/stored_run.hpp"
#include "scenario/load.hpp"

namespace pcclab {

struct SingleRunOptions {
    /// The result folder. If it is empty, a new one is made under results/.
    fs::path out;
    /// The debugging tools and the progress callback. The run adds the capture and the watcher itself.
    RunOptions tools;
    CaptureOptions capture;
    /// If this is not null, the run publishes its metrics there as it goes.
    MetricsServer* metrics = nullptr;
    /// If this is not empty, the run keeps its series and progress in this file.
    fs::path live_file;
    /// A run that gdb may change keeps no checkpoints.
    bool keeps_checkpoints = true;
    Time checkpoint_every = never;
    std::optional<CheckpointSource> source;
    /// This is told what the run does with checkpoints, as it goes.
    CheckpointKeeper::Note note = [](const std::string& /*text*/) {};
};

struct FinishedRun {
    RunRecord record;
    StoredRun stored;
    /// Says what could not be written where it was asked for.
    Conclusion saving;
    /// The run was interrupted, and has left a checkpoint.
    bool can_resume = false;
};

/// Throws InputError if an [expect] line names no figure, or if the run `watches_firmware` on a back end that
/// simulates none.
void check_runnable(const Scenario& scenario, bool watches_firmware);

/// The figure by which a repeat of a stored result is held to it.
class RepeatCheck {
public:
    /// Reads the stored figure, if the request only repeats a simulated result that finished.
    explicit RepeatCheck(const ScenarioRequest& request);

    /// Returns what to tell the user if the new run did not give that figure.
    std::optional<std::string> difference(const StoredRun& run) const;

private:
    std::optional<double> stored_time_s_;
};

/// An interrupt ends the run early, and what it has recorded is stored with a checkpoint. `after_run` is
/// called before the result is written. Throws InputError.
FinishedRun run_and_store(
    const Scenario& scenario, const SingleRunOptions& options,
    const std::function<void()>& after_run = [] {});

/// Takes part in a run whose result another process stores.
void run_for_first_process(const Scenario& scenario, const SingleRunOptions& options);

}  // namespace pcclab
