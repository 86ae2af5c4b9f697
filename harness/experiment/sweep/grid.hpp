#pragma once

#include "experiment/sweep/variation.hpp"

namespace pcclab {

struct GridPlan {
    ScenarioRequest base;
    /// As --vary gives them.
    std::vector<std::string> variations;
    std::vector<std::string> firmware;
    /// This many, from the scenario's own on; 0 leaves it alone.
    int seeds = 0;
    /// Figures to put first in the table.
    std::vector<std::string> metrics;
};

/// Every combination of some keys' values.
struct Grid {
    struct Axis {
        std::string key;
        std::vector<std::string> values;
    };

    /// Throws InputError for a key, value or metric that no combination can use. A combination that is
    /// refused although each of its values can be used elsewhere is left to fail by itself.
    explicit Grid(const GridPlan& plan);

    /// The firmware's comes first, and the seed's last.
    std::vector<Axis> axes;
    /// The last axis changes fastest.
    std::vector<Trial> trials;
    /// Those of the trials that were loaded to check the values; at least one.
    std::vector<Scenario> samples;
};

/// Throws InputError unless the scenario's summary has this figure.
void check_metric(Scenario& scenario, const std::string& metric, const Origin& origin);

}  // namespace pcclab
