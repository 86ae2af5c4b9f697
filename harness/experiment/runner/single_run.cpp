#include "experiment/runner/single_run.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/backend.hpp"
#include "experiment/runner/experiment_run.hpp"
#include "observe/metrics/run_monitor.hpp"
#include "results/expectations.hpp"
#include "results/staged_folder.hpp"
#include "support/text.hpp"
#include "system/checksum_list.hpp"
#include "system/output_file.hpp"
#include "system/places.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// The result's folder. It is made early, as an unfinished result, if the run keeps a checkpoint.
class ResultPlace {
public:
    ResultPlace(const Scenario& scenario, const SingleRunOptions& options)
        : scenario_(scenario), options_(options) {
        const std::optional<CheckpointSource>& source = options.source;
        if (source && source->identity.empty() && StagedFolder::is_unfinished(options.out) &&
            real_place(source->folder) == real_place(options.out / checkpoints_name))
            unfinished_ = options.out;
    }

    fs::path checkpoints_folder() {
        if (unfinished_.empty()) {
            unfinished_ = store_scenario(scenario_, options_.out);
            if (options_.checkpoint_every != never && unfinished_ != options_.out)
                options_.note("until the run ends, its checkpoints are in " +
                              printable(unfinished_.string()));
        }
        return unfinished_ / checkpoints_name;
    }

    StoredRun store(const RunRecord& record, const CheckpointFiles& checkpoints) const {
        // A finished result that was in the way of the unfinished one may now be replaced.
        const bool moves = record.ending.kind != fabric::Ending::Kind::interrupted && !options_.out.empty() &&
                           unfinished_ != options_.out;
        StoredRun run = store_run(scenario_, record,
                                  moves || unfinished_.empty() ? options_.out : unfinished_, checkpoints);
        if (moves) StagedFolder::remove_unfinished(unfinished_);
        return run;
    }

private:
    const Scenario& scenario_;
    const SingleRunOptions& options_;
    fs::path unfinished_;
};

/// A run may have taken hours, so a full or vanished disk sends it to the system's temporary folder.
StoredRun store_somewhere(const Scenario& scenario, const RunRecord& record, const fs::path& out,
                          const std::function<StoredRun()>& store, Conclusion& saving) {
    try {
        StoredRun run = store();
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

void run_for_first_process(const Scenario& scenario, const SingleRunOptions& options) {
    RunOptions tools = options.tools;
    tools.progress = [](Time /*now*/, double /*done*/) { return !interrupted(); };
    tools.checkpoints = {[](Checkpoint& /*checkpoint*/) {}, options.checkpoint_every,
                         [] { return std::nullopt; }};
    run_scenario(scenario, tools);
}

FinishedRun run_and_store(const Scenario& scenario, const SingleRunOptions& options,
                          const std::function<void()>& after_run) {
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
    ResultPlace place{scenario, options};
    CheckpointKeeper keeper{scenario, [&] { return place.checkpoints_folder(); }, options.note};
    tools.checkpoints = keeper.options(options.checkpoint_every, options.source);
    if (!options.keeps_checkpoints) tools.checkpoints.keep = nullptr;
    // A run that is killed before its first checkpoint can then be resumed all the same.
    if (options.checkpoint_every != never) place.checkpoints_folder();

    FinishedRun run{run_scenario(scenario, tools)};
    after_run();
    const bool is_unfinished = run.record.ending.kind == fabric::Ending::Kind::interrupted;
    const CheckpointFiles checkpoints =
        is_unfinished || keeper.is_periodic() ? keeper.files() : CheckpointFiles{};
    run.stored = store_somewhere(
        scenario, run.record, options.out, [&] { return place.store(run.record, checkpoints); }, run.saving);
    run.can_resume = is_unfinished && !checkpoints.empty();
    if (const auto failure = monitor.finish(run.record))
        run.saving.add("error", *failure, exit_status::bad_input);
    if (scratch && fs::exists(tools.waves.file))
        run.saving.write_output(options.tools.waves.file, read_output(tools.waves.file));
    return run;
}

}  // namespace pcclab
