// What the commands that make many runs share: their options, and showing how far the runs have come.
#pragma once

#include "cli/console.hpp"
#include "cli/monitoring.hpp"
#include "cli/scenario_options.hpp"
#include "experiment/runner/experiment.hpp"
#include "experiment/runner/experiment_metrics.hpp"

namespace pcclab {

/// Adds --on, --jobs and --sbatch.
void add_launch_options(const Command& command, LaunchOptions& options);

struct ExperimentOptions : ScenarioOptions, LaunchOptions {
    MetricsOptions metrics;
};

void add_experiment_options(const Command& command, ExperimentOptions& options);

/// The experiment of `sweep`, `tune` or `topology search`, with its progress bar and its metrics.
class ExperimentSession {
public:
    /// `kind` is the command. `identity` is whatever tells this experiment from others of the same name, for
    /// its default folder. `figures` are the summary's figures to serve. Throws InputError.
    ExperimentSession(const ExperimentOptions& options, const std::string& kind, const std::string& scenario,
                      const std::vector<std::string>& identity, std::size_t planned_runs,
                      std::vector<std::string> figures);

    Experiment& experiment() { return *experiment_; }
    /// Serves these metrics too, in place of those of the last call.
    void set_metrics(std::vector<PrometheusMetric> metrics);
    /// Makes the bar show this in place of the count of runs, until `detail` is empty again.
    void set_progress(double done, std::string detail) { progress_ = {done, std::move(detail)}; }
    /// Ends the experiment. It prints the document, or else `text` and where the files are.
    void finish(Json document, const std::string& csv, const std::string& page, const std::string& text);

private:
    void show_progress();
    void publish();

    const ExperimentOptions& options_;
    ExperimentMetrics metrics_;
    std::unique_ptr<MetricsServer> server_;
    std::size_t published_active_ = 0;
    std::pair<double, std::string> progress_;
    std::optional<ProgressBar> bar_{std::in_place};
    std::optional<Experiment> experiment_;
};

/// The experiment of `compare` or `validate`, whose runs are kept only until the result has been written.
struct TemporaryExperiment {
    /// The command.
    std::string kind;
    /// The result folder that the user named. The runs are kept beside it.
    std::string out;
    /// Without `out`, these words name the folder of the runs, so that the same command finds it again.
    std::vector<std::string> identity;
    std::size_t planned_runs = 0;
};

/// Calls `work` under a progress bar. It returns whether it has written its whole result. If it has not, or
/// throws, the finished runs are kept and the user is told where.
void run_temporary_experiment(const LaunchOptions& options, const TemporaryExperiment& plan,
                              const std::function<bool(Experiment&)>& work);

}  // namespace pcclab
