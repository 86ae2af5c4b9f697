#include "cli/monitoring.hpp"

#include <thread>

#include "cli/console.hpp"
#include "system/process.hpp"

namespace pcclab {

void add_metrics_options(const Command& command, MetricsOptions& options) {
    command
        .option("--metrics-port", options.address.port, "PORT",
                "Serve Prometheus metrics while it runs; 0 takes any free port")
        .within(0, 65'535);
    command.option("--listen", options.address.host, "ADDRESS", "The address at which to serve them")
        .show_default();
    command.option("--metrics-hold", options.hold, "SECONDS", "Go on serving the last values for so long")
        .within(0, 86'400);
    command.only_with({"--listen", "--metrics-hold"}, {"--metrics-port"});
}

std::unique_ptr<MetricsServer> start_metrics(const MetricsOptions& options) {
    if (options.address.port < 0) return nullptr;
    auto server = std::make_unique<MetricsServer>(options.address);
    say("metrics", server->url());
    return server;
}

void hold_metrics(const MetricsOptions& options) {
    std::fflush(stdout);
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds{options.hold};
    while (options.address.port >= 0 && !interrupted() && std::chrono::steady_clock::now() < end) {
        std::this_thread::sleep_for(20ms);
    }
}

void add_monitor_options(const Command& command, MonitorOptions& options) {
    add_metrics_options(command, options.metrics);
    command.option("--live", options.live_file, "FILE",
                   "Keep the series so far, and the progress, in this JSON file");
    CaptureOptions& capture = options.capture;
    capture.warn = [](const std::string& text) { say("warning", text); };
    command.option("--pcap", capture.ports, "PORT",
                   "Capture a port's link into the result folder: host:8, or switch:9:2 for its port 2");
    command.option("--pcap-from", capture.from, "TIME", "When the capture begins").show_default();
    command.option("--pcap-frames", capture.frames, "N", "The most frames of a capture")
        .within(1, 10'000'000)
        .show_default();
    command.option("--pcap-bytes", capture.bytes, "N", "The most to keep of each frame; 80 holds the headers")
        .within(14, 65'535);
    command.only_with({"--pcap-from", "--pcap-frames", "--pcap-bytes"}, {"--pcap"});
}

}  // namespace pcclab
