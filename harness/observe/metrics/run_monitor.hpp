// Shows a run from outside while it is under way, on any back end: to Prometheus, and in a JSON file.
#pragma once

#include <chrono>

#include "observe/metrics/metrics_server.hpp"
#include "observe/metrics/run_metrics.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

class RunMonitor {
public:
    /// `server` may be null, and `live_file` empty. Throws InputError if the file exists.
    RunMonitor(const Scenario& scenario, MetricsServer* server, fs::path live_file);

    /// Returns the callback to give the back end. It is empty if there is neither a server nor a file.
    SeriesWatcher watcher();
    void set_progress(double done) { progress_ = done; }
    /// Shows the run as it ended.
    /// Returns why the live file could not be written, if it could not.
    std::optional<std::string> finish(const RunRecord& record);

private:
    using Clock = std::chrono::steady_clock;

    bool is_watched() const { return server_ != nullptr || !live_file_.empty(); }
    void show(Series series);

    const Scenario& scenario_;
    MetricsServer* server_;
    fs::path live_file_;
    std::optional<std::string> failure_;
    bool is_last_ = false;
    LiveMetrics metrics_;
    double progress_ = 0;
    Clock::time_point next_;
};

}  // namespace pcclab
