// Turns a candidate's runs into the costs that the optimizer minimises.
#pragma once

#include <span>

#include "experiment/compare/suite.hpp"
#include "experiment/optimizer/search.hpp"
#include "experiment/runner/experiment_run.hpp"

namespace pcclab {

/// This name stands in place of a metric for each case's own figure, turned so that more is better.
inline constexpr std::string_view suite_objective = "suite";

struct Objective {
    std::string metric;
    bool maximize = false;
};

/// How some settings did, over all their runs.
struct Score {
    bool measured() const { return !values.empty(); }
    bool feasible() const { return measured() && violation == 0; }

    /// The mean of each objective. The list is empty if a run failed or lacks a figure.
    std::vector<double> values;
    /// How far the runs are outside their limits, as a mean of relative errors.
    double violation = 0;
    /// A sentence on the case of the suite that is worst off, if any is outside its limits.
    std::string suite_failure;
};

/// The scenarios of a tuning: the user's own, and then the suite's.
struct ScoredScenarios {
    std::size_t count() const { return own + suite.size(); }
    /// The objectives are those of the user's scenarios, or of the suite's if there are no others.
    std::size_t with_objectives() const { return own != 0 ? own : suite.size(); }

    std::size_t own = 0;
    std::span<const SuiteCase> suite;
    /// The share by which a case may be worse than at the start.
    double suite_tolerance = 0;
};

/// Scores runs that are laid out seed by seed, and within a seed scenario by scenario.
class Scorer {
public:
    /// `start` are the runs of the settings that the scenarios came with. Figures of several scenarios count
    /// as ratios to those, so that a long job does not outweigh a short one.
    Scorer(std::vector<Objective> objectives, ScoredScenarios scenarios,
           std::span<const ExperimentRun> start);

    /// The suite's cases are held to the start's runs on the same seeds, which begin at its run `first`.
    Score score(std::span<const ExperimentRun> runs, std::size_t first = 0) const;
    /// A score within the limits costs less than any outside them, and those cost less than a failure.
    Costs costs(const Score& score) const;

private:
    /// What the start achieved on one scenario.
    struct Reference {
        /// The divisor of each objective's figure.
        std::vector<double> scales;
        double flows_finished = 0;
    };

    double violation_of(const ExperimentRun& run, const Reference& reference) const;

    std::optional<double> value_of(const ExperimentRun& run, std::size_t scenario,
                                   const Objective& objective) const;
    SuiteScores suite_scores_of(const ExperimentRun& run, std::size_t scenario) const;
    void hold_to_suite(std::span<const ExperimentRun> runs, std::size_t first, Score& score) const;

    std::vector<Objective> objectives_;
    ScoredScenarios scenarios_;
    /// The suite's scores for each of the start's runs.
    std::vector<SuiteScores> start_scores_;
    std::vector<Reference> references_;
};

}  // namespace pcclab
