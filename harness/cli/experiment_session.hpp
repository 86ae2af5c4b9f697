// What `sweep`, `tune` and `topology search` share: their options, and showing how far the runs are.
#pragma once

#include "cli/console.hpp"
#include "cli/monitoring.hpp"
#include "cli/scenario_options.hpp"
#include "experiment/runner/experiment.hpp"

namespace pcclab {

struct ExperimentOptions : ScenarioOptions {
    std::string place = "local";
    int jobs = 0;
    std::vector<std::string> sbatch;
    MetricsOptions metrics;
};

void add_experiment_options(const Command& command, ExperimentOptions& options);

/// An experiment with its progress bar and its metrics.
class ExperimentSession {
public:
    /// `kind` is the command. `identity` is whatever tells this experiment from others of the same name, for
    /// its default folder. `figures` are the summary's figures to serve. Throws InputError.
    ExperimentSession(const ExperimentOptions& options, std::string kind, const std::string& scenario,
                      const std::vector<std::string>& identity, std::size_t planned_runs,
                      std::vector<std::string> figures);

    Experiment& experiment() { return *experiment_; }
    /// Serves these too, in place of the last ones that were given.
    void set_metrics(std::vector<Metric> metrics);
    /// For the bar, in place of the count of runs, until `detail` is empty again.
    void set_progress(double done, std::string detail) { progress_ = {done, std::move(detail)}; }
    /// Writes KIND.json, KIND.csv and report.html, and prints the document or else `text` and where the files
    /// are.
    void finish(Json document, const std::string& csv, const std::string& page, const std::string& text);

private:
    void note(const Trial& trial);
    void publish();

    const ExperimentOptions& options_;
    std::string kind_;
    std::string name_;
    std::size_t planned_;
    std::vector<std::string> figures_;
    std::unique_ptr<MetricsServer> server_;
    std::vector<Metric> more_metrics_;
    std::map<std::string, double> latest_;
    std::size_t made_ = 0;
    std::size_t reused_ = 0;
    std::size_t failed_ = 0;
    std::size_t active_ = 0;
    double cpu_s_ = 0;
    std::pair<double, std::string> progress_;
    std::optional<ProgressBar> bar_{std::in_place};
    std::optional<Experiment> experiment_;
};

}  // namespace pcclab
