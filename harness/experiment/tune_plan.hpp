#pragma once

#include "experiment/scoring.hpp"
#include "experiment/variation.hpp"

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

    TuneRequest request;
    std::vector<Objective> objectives;
    /// One of each for each file. `cut` are what is searched, and `scenarios` are those as they load.
    std::vector<ScenarioRequest> whole;
    std::vector<ScenarioRequest> cut;
    std::vector<Scenario> scenarios;
    std::vector<Dimension> space;
    SearchPlan search;
};

}  // namespace pcclab
