// A search for topologies, after ATOP. Its scores and runs are kept in an experiment's folder, so that it
// resumes.
#pragma once

#include <map>

#include "analysis/bill.hpp"
#include "experiment/runner/experiment.hpp"
#include "experiment/topology-search/design_space.hpp"

namespace pcclab {

struct DesignSearchPlan {
    /// Throws InputError if nothing that is tried in a moment keeps to the limits.
    void check() const;

    DesignSpace space;
    /// The path is empty for the built-in list.
    fs::path prices_file;
    fabric::PriceList prices;
    double most_usd = INFINITY;
    /// Distinct designs to score, and the most time to do it in.
    std::size_t budget = 0;
    double seconds = INFINITY;
    std::size_t population = 0;
    /// Processes that a generation is shared among.
    std::size_t shares = 1;
    std::uint32_t seed = 1;
    std::size_t finalists = 0;
    /// The second stage's scenario, whose topology is replaced.
    ScenarioRequest job;
};

struct Design {
    bool is_scored() const { return !costs.empty(); }

    /// A hash of its links and of all else that decides its score.
    std::string id;
    std::string name;
    std::string toml;
    bool is_known = false;
    bool within_limits = true;
    Json score;
    /// By design_objectives. Empty if it has no score, or no path for some traffic.
    Costs costs;
    /// The second stage's.
    std::optional<ExperimentRun> trial;
};

struct DesignSearchOutcome {
    /// The known ones, and then the others in the order of their finding.
    std::vector<Design> designs;
    /// Of those that were found, the ones that no other dominates, cheapest first.
    std::vector<std::size_t> front;
    std::size_t generations = 0;
    /// Of the scores that were not there already.
    std::size_t scored_now = 0;
    double scoring_cpu_s = 0;
};

/// `progress` hears the share of the first stage that is done, and a few words.
DesignSearchOutcome search_designs(const DesignSearchPlan& plan, Experiment& experiment,
                                   const std::function<void(double, const std::string&)>& progress);

}  // namespace pcclab
