// `compare` has three manners: side by side, against a baseline over many seeds, and on the ready suite.
#pragma once

#include "cli/scenario_options.hpp"
#include "results/staged_folder.hpp"
#include "results/stored_run.hpp"

namespace pcclab {

struct CompareOptions : ScenarioOptions {
    /// Result folders, or scenarios.
    std::vector<std::string> inputs;
    std::vector<std::string> firmware;

    std::string baseline;
    /// 0 if it is not given.
    int seeds = 0;
    std::vector<std::string> metrics;
    /// Percent.
    double tolerance = 1;
    bool fail_if_worse = false;
    bool robust = false;
    std::string junit;
    std::string markdown;

    bool suite = false;
    /// Percent. Negative if it is not given.
    double most_error = -1;
};

int compare_with_baseline(const CompareOptions& options);
int compare_on_suite(const CompareOptions& options);

/// One scenario for each firmware, and for each a label that is safe as a folder's name and unlike the
/// others. An empty source stands for the scenario's own.
std::pair<std::vector<Scenario>, std::vector<std::string>> load_for_each(
    ScenarioRequest request, const std::vector<std::string>& firmware);

/// The run that was stored at `place` in the staging folder, labelled by that and told where it is about to
/// move.
StoredRun adopt_run(const StagedFolder& folder, const fs::path& place);

}  // namespace pcclab
