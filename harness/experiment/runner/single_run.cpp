#include "experiment/runner/single_run.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/backend.hpp"
#include "experiment/runner/experiment_run.hpp"
#include "observe/metrics/run_monitor.hpp"
#include "results/expectations.hpp"
#include "system/checksum_list.hpp"
#include "system/output_file.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// A run may have taken hours, so a full or vanished disk sends it to the system's temporary folder.
StoredRun store_somewhere(const Scenario& scenario, const RunRecord& record, const fs::path& out,
                          Conclusion& saving) {
    try {
        StoredRun run = store_run(scenario, record, out);
        saving.add_if_moved(out, run.summary["host"].value("result", ""));
        return run;
    } catch (const std::runtime_error&) {
        saving.add("error", current_error().message, exit_status::bad_input);
    }
    const fs::path place = claim_folder(fs::temp_directory_path() / "pcclab-result");
    fs::permissions(place, fs::perms::owner_all);
    StoredRun run = store_run(scenario, record, place / "result");
    saving.add("note", "the result is saved in " + run.summary["host"].value("result", ""));
    return run;
}

}  // namespace

void check_runnable(const Scenario& scenario, bool watches_firmware) {
    check_expectations(scenario);
    if (!watches_firmware || scenario.backend->runs_every_packet()) return;
    throw InputError({},
                     "--gdb, --watch, --record and --waves look at every call of simulated firmware, and "
                     "this back end does not make them",
                     "use --backend packet");
}

RepeatCheck::RepeatCheck(const ScenarioRequest& request) {
    const fs::path file = fs::path{request.file} / "summary.json";
    if (std::error_code unreadable;
        run_words(request) != run_words({.file = request.file}) || !fs::is_regular_file(file, unreadable))
        return;
    const StoredRun stored{.summary = json_from(read_file(file))};
    if (number_at(stored.summary, "completed") == 1 && !stored.is_measured())
        stored_time_s_ = number_at(stored.summary, "sim_time_s");
}

std::optional<std::string> RepeatCheck::difference(const StoredRun& run) const {
    const std::optional<double> time_s = number_at(run.summary, "sim_time_s");
    if (!stored_time_s_ || !time_s || time_s == stored_time_s_ || interrupted()) return std::nullopt;
    return fmt::format(
        "the stored result took {} s and this repeat takes {} s, so either its files were edited or "
        "another release of pcclab made it; CHANGELOG.md lists the results that change",
        *stored_time_s_, *time_s);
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
    std::optional<TemporaryFolder> scratch;
    if (!tools.waves.file.empty()) {
        check_output(tools.waves.file);
        tools.waves.file = scratch.emplace().path() / "waves.fst";
    }
    FinishedRun run{run_scenario(scenario, tools)};
    run.stored = store_somewhere(scenario, run.record, options.out, run.saving);
    if (const auto failure = monitor.finish(run.record))
        run.saving.add("error", *failure, exit_status::bad_input);
    if (scratch && fs::exists(tools.waves.file))
        run.saving.write_output(options.tools.waves.file, read_output(tools.waves.file));
    return run;
}

}  // namespace pcclab
