// The options by which a command is watched from outside while it runs.
#pragma once

#include "cli/command.hpp"
#include "observe/capture/capture.hpp"
#include "observe/metrics/metrics_server.hpp"

namespace pcclab {

struct MetricsOptions {
    /// A port below 0 asks for no server.
    ListenAddress address{.port = -1};
    /// How many seconds to go on serving after the work has ended.
    int hold = 0;
};

void add_metrics_options(const Command& command, MetricsOptions& options);
/// Starts the server and says where it listens. Returns null if none is asked for. Throws InputError.
std::unique_ptr<MetricsServer> start_metrics(const MetricsOptions& options);
/// Waits out --metrics-hold, or until an interrupt.
void hold_metrics(const MetricsOptions& options);

struct MonitorOptions {
    MetricsOptions metrics;
    std::string live_file;
    CaptureOptions capture;
};

/// Adds --metrics-port, --live and --pcap, with their companions.
void add_monitor_options(const Command& command, MonitorOptions& options);

}  // namespace pcclab
