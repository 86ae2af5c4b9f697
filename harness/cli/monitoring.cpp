#include "cli/monitoring.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/console.hpp"
#include "results/data_files.hpp"
#include "results/staged_folder.hpp"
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
                   "Keep the series so far, and the progress, in this new JSON file");
    CaptureOptions& capture = options.capture;
    command.option("--pcap", capture.ports, "PORT",
                   "Capture a port's link into the result folder: host:8, or switch:9:2 for its port 2");
    command.option("--pcap-from", capture.from, "TIME", "When the capture begins").show_default();
    command.option("--pcap-frames", capture.frames, "N", "The most frames of a capture")
        .within(1, 10'000'000)
        .show_default();
    command.option("--pcap-bytes", capture.bytes, "N", "The most to keep of each frame; 80 holds the headers")
        .within(14, 65'535);
}

RunMonitor::RunMonitor(const MonitorOptions& options, const Scenario& scenario)
    : options_(options),
      scenario_(scenario),
      server_(start_metrics(options.metrics)),
      metrics_(scenario.name + '-' + scenario.firmware[0]->file().name, scenario.origin()) {
    if (!options.live_file.empty() && fs::exists(options.live_file)) {
        throw InputError({options.live_file}, "this exists, and --live would replace it", "name a new file");
    }
    show({});
}

SeriesWatcher RunMonitor::watcher() {
    if (!server_ && options_.live_file.empty()) return {};
    return [this](const std::function<Series()>& so_far) {
        const Clock::time_point start = Clock::now();
        if (start < next_) return;
        show(so_far());
        // Watching takes at most a tenth of the time.
        next_ = start + std::max<Clock::duration>(250ms, 10 * (Clock::now() - start));
    };
}

void RunMonitor::show(Series series) {
    if (server_) server_->publish(metrics_.update(series, progress_));
    if (options_.live_file.empty()) return;
    Json json = series_json(
        scenario_, {.jobs = std::vector<JobOutcome>(scenario_.jobs.size()), .series = std::move(series)});
    json["progress"] = progress_;
    replace_file(options_.live_file, to_compact_text(json));
}

void RunMonitor::finish(const RunRecord& record) {
    if (!watcher()) return;
    if (record.ending.kind == fabric::Ending::Kind::finished) progress_ = 1;
    show(record.series);
    hold_metrics(options_.metrics);
}

}  // namespace pcclab
