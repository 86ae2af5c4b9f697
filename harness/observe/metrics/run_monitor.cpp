#include "observe/metrics/run_monitor.hpp"

#include <nlohmann/json.hpp>

#include "results/data_files.hpp"
#include "system/output_file.hpp"

namespace pcclab {

RunMonitor::RunMonitor(const Scenario& scenario, MetricsServer* server, fs::path live_file)
    : scenario_(scenario),
      server_(server),
      live_file_(std::move(live_file)),
      metrics_(scenario.name + '-' + scenario.firmware[0]->file().name, scenario.origin()) {
    check_output(live_file_);
    show({});
}

SeriesWatcher RunMonitor::watcher() {
    if (!is_watched()) return {};
    return [this](const std::function<Series()>& so_far) {
        const Clock::time_point start = Clock::now();
        if (start < next_) return;
        show(so_far());
        // Watching takes at most a tenth of the time.
        next_ = start + std::max<Clock::duration>(250ms, 10 * (Clock::now() - start));
    };
}

void RunMonitor::show(Series series) {
    if (server_ != nullptr) server_->publish(metrics_.update(series, progress_));
    if (live_file_.empty()) return;
    Json json = series_json(
        scenario_, {.jobs = std::vector<JobOutcome>(scenario_.jobs.size()), .series = std::move(series)});
    json["progress"] = progress_;
    // A file that cannot be written must not end the run. The next update tries again, and a pipe or a
    // device gets only the last.
    try {
        (is_last_ ? replace_output : replace_file)(live_file_, to_compact_text(json));
        failure_.reset();
    } catch (const std::runtime_error& error) {
        failure_ = error.what();
    }
}

std::optional<std::string> RunMonitor::finish(const RunRecord& record) {
    if (!is_watched()) return std::nullopt;
    is_last_ = true;
    if (record.ending.kind == fabric::Ending::Kind::finished) progress_ = 1;
    show(record.series);
    return failure_;
}

}  // namespace pcclab
