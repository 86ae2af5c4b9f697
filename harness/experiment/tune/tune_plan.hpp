#pragma once

#include <memory>

#include "experiment/sweep/variation.hpp"
#include "experiment/tune/scoring.hpp"

namespace pcclab {

/// A tuning as the command line gives it.
struct TuneRequest {
    ScenarioRequest base;
    /// Empty if `base` needs no file.
    std::vector<std::string> files;
    /// As --vary gives them. None stands for all the firmware's parameters.
    std::vector<std::string> variations;
    std::vector<std::string> minimize;
    std::vector<std::string> maximize;
    /// KEY=VALUE, for the search alone.
    std::vector<std::string> cut;
    /// Firmware to set beside the winner.
    std::vector<std::string> rivals;
    /// Every candidate also runs the suite, and must not make any case much worse than the start does.
    bool suite = false;
    /// How much worse, in percent.
    double suite_tolerance = 10;
    bool at_random = false;
    int budget = 200;
    int seeds = 1;
    int check_seeds = 5;
    int batch = 0;
    int search_seed = 1;
};

/// The same, checked.
struct TunePlan {
    /// Throws InputError.
    explicit TunePlan(TuneRequest given);

    Settings settings_at(const Point& point) const;
    /// What a candidate costs of the budget on one seed. The suite is free beside files, and one run without.
    std::size_t budgeted_runs() const { return std::max<std::size_t>(1, own_scenarios); }
    /// The part of `set` that holds in this scenario. The suite keeps its own fabrics and jobs.
    Settings settings_for(std::size_t scenario, Settings set) const;
    Scorer scorer(std::span<const Trial> start) const;

    TuneRequest request;
    std::vector<Objective> objectives;
    /// One of each for each file, and then for each case of the suite. `cut` are what is searched, and
    /// `scenarios` are those as they load.
    std::vector<ScenarioRequest> whole;
    std::vector<ScenarioRequest> cut;
    std::vector<Scenario> scenarios;
    std::size_t own_scenarios = 0;
    std::unique_ptr<SuiteFiles> suite_files;
    std::vector<Dimension> space;
    SearchPlan search;
};

}  // namespace pcclab
