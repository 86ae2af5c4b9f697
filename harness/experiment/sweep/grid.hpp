// The runs of a sweep: every combination of some keys' values.
#pragma once

#include "experiment/runner/experiment.hpp"
#include "experiment/sweep/variation.hpp"

namespace pcclab {

struct GridPlan {
    ScenarioRequest base;
    /// The keys and their values, as --vary gives them.
    std::vector<std::string> variations;
    std::vector<std::string> firmware;
    /// How many seeds to run, counted from the scenario's own. With 0, the seed is not varied.
    int seeds = 0;
    /// Figures to put first in the table.
    std::vector<std::string> metrics;
};

struct Grid {
    struct Axis {
        std::string key;
        std::vector<std::string> values;
    };

    /// Throws InputError for a key, value or metric that no combination can use. A combination that is
    /// refused although each of its values can be used elsewhere is left to fail by itself.
    explicit Grid(const GridPlan& plan);

    /// Returns what tells this sweep from others, for the name of its default folder.
    std::vector<std::string> identity() const;

    /// Gives each run its outcome, unless there is an interrupt.
    void run(Experiment& experiment);

    /// The firmware's axis comes first, and the seed's last.
    std::vector<Axis> axes;
    /// The last axis changes fastest.
    std::vector<ExperimentRun> runs;
    /// A loaded scenario for each firmware. There is at least one.
    std::vector<Scenario> samples;
};

/// Throws InputError unless the scenario's summary has this figure.
void check_metric(Scenario& scenario, const std::string& metric, const Origin& origin);

}  // namespace pcclab
