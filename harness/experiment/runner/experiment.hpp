// The runner that `compare`, `validate`, `sweep`, `tune` and the topology search share.
//
// A caller prepares its runs and then has them made, as one batch or several. Preparing a run gives it an id,
// which is a hash of all that decides its result: the resolved scenario, its input files and this build of
// pcclab. If the folder has a result with that id, the run is done, which is how an experiment resumes.
// Otherwise the scenario and its files are copied into the folder, and a worker process makes the run from
// that copy. So a run may be on any back end, and on any machine that shares the folder.
//
//   runs/ID...     the results
//   .pending/ID/   the scenario, input files and log of a run that is still to be made
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "experiment/runner/batch_progress.hpp"
#include "experiment/runner/experiment_folder.hpp"
#include "experiment/runner/experiment_run.hpp"
#include "experiment/runner/launcher.hpp"
#include "scenario/identity.hpp"

namespace pcclab {

struct RunCounts {
    std::size_t ended() const { return made + reused; }

    /// The caller's estimate of how many runs there will be.
    std::size_t planned = 0;
    /// The runs that are under way or queued.
    std::size_t active = 0;
    std::size_t made = 0;
    /// The runs whose results were in the folder already, or came from a run just like them.
    std::size_t reused = 0;
    /// Of the runs that have ended, those that did not complete.
    std::size_t failed = 0;
    /// The CPU time of the runs that were made.
    double cpu_s = 0;
};

class Experiment {
public:
    struct Listener {
        /// Is called when a run has its outcome, whether it was made or reused.
        std::function<void(const ExperimentRun&)> ended = [](const ExperimentRun&) {};
        /// Is called often while runs are under way.
        std::function<void()> waiting = [] {};
        /// Is given text for the user, such as the warnings that a worker printed.
        std::function<void(const std::string&)> say = [](const std::string&) {};
    };

    Experiment(ExperimentFolder folder, std::unique_ptr<Launcher> launcher, std::size_t planned_runs,
               Listener listener);

    /// Loads the run's scenario and gives the run its id. If that fails, the run's outcome says why.
    void prepare(ExperimentRun& run) const;
    /// Prepares a run of a scenario that has been loaded. Runs that are alike are made once, except that on
    /// real NICs each `repeat` is measured apart. Throws InputError if the run would not fit in memory.
    ExperimentRun prepare(const Scenario& scenario, ResultDetail detail, std::size_t repeat = 0) const;

    /// Gives prepared runs their outcomes. After an interrupt, some keep the outcome `not_run`.
    void run(std::span<ExperimentRun> runs);
    /// Does the same for a caller that needs every result. Returns false if an interrupt came first, and
    /// throws InputError if a worker left no result.
    bool run_all(std::span<ExperimentRun> runs);
    /// Runs other commands on the same launcher, side by side or each `alone`. `ended` is also given what to
    /// tell the user if the task turns out to have left nothing.
    void run_tasks(std::span<const LaunchTask> tasks, bool alone,
                   const std::function<void(std::size_t task, const std::string& failure)>& ended);

    const RunCounts& counts() const { return counts_; }
    /// Returns the share of the work that is done. Reused runs are left out, since they took no time.
    double share_done() const;

    const fs::path& folder() const { return folder_.path(); }
    bool is_resumed() const { return folder_.is_resumed(); }
    ResultFiles result_of(const ExperimentRun& run) const { return {folder() / "runs" / run.id, run.detail}; }
    /// Returns where the experiment's tables and pages go. That is its folder, unless an interrupt would put
    /// a part in the place of a finished result. They then go to interrupted/ inside it.
    fs::path output_folder() const;
    /// Writes a file for the user there, and returns its path. If the user has changed the last one, it
    /// stays, the new one goes beside it, and the listener is told.
    fs::path write(const fs::path& name, std::string_view content) const;
    /// Removes such a file, unless the user has changed it.
    void remove(const fs::path& name) const;

    struct FinalFiles {
        /// The text of KIND.json, which is the document with `completed` and `folder` added.
        std::string json;
        fs::path table;
        fs::path report;
    };

    /// Ends an experiment whose folder stays, by writing KIND.json, KIND.csv and report.html.
    FinalFiles finish(Json document, const std::string& csv, const std::string& page);
    /// Ends an experiment whose folder is temporary. The folder is removed if the work `is_done`, or if there
    /// is nothing in it to resume from. Returns whether it stays.
    bool finish_temporary(bool is_done);

private:
    using TaskEnded = std::function<void(std::size_t task, const std::string& failure)>;

    fs::path pending(const fs::path& name = {}) const { return folder() / ".pending" / name; }
    void look_up_or_copy(ExperimentRun& run, const Scenario& scenario, std::size_t repeat) const;
    bool read_result(ExperimentRun& run) const;
    LaunchTask task_for(const ExperimentRun& run, std::size_t index, std::size_t most_threads) const;
    void take_result(std::span<ExperimentRun* const> alike, const std::string& failure);
    void count(const ExperimentRun& run);
    void launch(std::span<const LaunchTask> tasks, std::size_t most_at_once, const TaskEnded& ended);
    void remove_leftovers() const;
    bool is_own(const fs::path& file) const;

    ExperimentFolder folder_;
    std::unique_ptr<Launcher> launcher_;
    Listener listener_;
    RunCounts counts_;
    bool has_results_;
    bool lacks_checksums_;
    /// The batch that is under way, and how many runs had been made before it.
    std::optional<BatchProgress> batch_;
    std::size_t made_before_batch_ = 0;
};

}  // namespace pcclab
