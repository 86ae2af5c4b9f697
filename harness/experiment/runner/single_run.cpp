#include "experiment/runner/single_run.hpp"

#include "backend/backend.hpp"
#include "observe/metrics/run_monitor.hpp"
#include "results/expectations.hpp"
#include "system/process.hpp"

namespace pcclab {

void check_runnable(const Scenario& scenario, bool watches_firmware) {
    check_expectations(scenario);
    if (!watches_firmware || scenario.backend->simulates_packets) return;
    throw InputError(
        {}, "--gdb, --watch, --record and --waves look at simulated firmware, and this back end has none",
        "use --backend packet");
}

FinishedRun run_and_store(const Scenario& scenario, const SingleRunOptions& options) {
    RunOptions tools = options.tools;
    tools.instruments.insert(tools.instruments.begin(), capture_maker(options.capture, scenario));
    RunMonitor monitor{scenario, options.metrics, options.live_file};
    tools.watcher = monitor.watcher();
    tools.progress = [&](Time now, double done) {
        monitor.set_progress(done);
        return (!options.tools.progress || options.tools.progress(now, done)) && !interrupted();
    };
    FinishedRun run{run_scenario(scenario, tools)};
    run.stored = store_run(scenario, run.record, options.out);
    monitor.finish(run.record);
    return run;
}

}  // namespace pcclab
