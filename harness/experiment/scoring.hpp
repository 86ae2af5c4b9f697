#pragma once

#include <span>

#include "experiment/search.hpp"
#include "experiment/trial.hpp"

namespace pcclab {

struct Objective {
    std::string metric;
    bool maximize = false;
};

/// How some settings did, over all their runs.
struct Score {
    bool measured() const { return !values.empty(); }
    bool feasible() const { return measured() && violation == 0; }

    /// The mean of each objective. Empty if a run failed or lacks a figure.
    std::vector<double> values;
    /// How far the runs are outside their limits, as a mean of relative errors.
    double violation = 0;
};

/// Scores trials that are laid out seed by seed, and within a seed scenario by scenario.
class Scorer {
public:
    /// `start` are the runs of the settings that the scenarios came with. Figures of several scenarios count
    /// as ratios to those, so that a long job does not outweigh a short one.
    Scorer(std::vector<Objective> objectives, std::size_t scenarios, std::span<const Trial> start);

    Score score(std::span<const Trial> trials) const;
    /// Whatever keeps the limits is better than whatever does not, and that than whatever failed.
    Costs costs(const Score& score) const;

private:
    struct Reference {
        /// For each objective.
        std::vector<double> scales;
        double flows_finished = 0;
    };

    double violation_of(const Trial& trial, const Reference& reference) const;

    std::vector<Objective> objectives_;
    /// For each scenario.
    std::vector<Reference> references_;
};

}  // namespace pcclab
