// The options by which a command is watched from outside while it runs.
#pragma once

#include <chrono>
#include <optional>

#include "cli/command.hpp"
#include "observe/capture/capture.hpp"
#include "observe/metrics/metrics_server.hpp"
#include "observe/metrics/run_metrics.hpp"
#include "results/run_record.hpp"

namespace pcclab {

struct MetricsOptions {
    /// A port below 0 asks for no server.
    ListenAddress address{.port = -1};
    /// Seconds.
    int hold = 0;
};

void add_metrics_options(const Command& command, MetricsOptions& options);
/// Null if none is asked for. It says where it listens. Throws InputError.
std::unique_ptr<MetricsServer> start_metrics(const MetricsOptions& options);
/// Waits out --metrics-hold, or until an interrupt.
void hold_metrics(const MetricsOptions& options);

struct MonitorOptions {
    MetricsOptions metrics;
    std::string live_file;
    CaptureOptions capture;
};

/// --metrics-port, --live and --pcap, with their companions.
void add_monitor_options(const Command& command, MonitorOptions& options);

/// Shows one run, on any back end, to Prometheus and in a file.
class RunMonitor {
public:
    /// Throws InputError.
    RunMonitor(const MonitorOptions& options, const Scenario& scenario);

    /// Empty if nobody watches.
    SeriesWatcher watcher();
    void set_progress(double done) { progress_ = done; }
    /// Shows the end of the run, for as long as was asked.
    void finish(const RunRecord& record);

private:
    using Clock = std::chrono::steady_clock;

    void show(Series series);

    const MonitorOptions& options_;
    const Scenario& scenario_;
    std::unique_ptr<MetricsServer> server_;
    LiveMetrics metrics_;
    double progress_ = 0;
    Clock::time_point next_;
};

}  // namespace pcclab
