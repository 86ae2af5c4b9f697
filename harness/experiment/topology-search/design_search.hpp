// Searches for topologies, after ATOP. Scores and runs are kept in an experiment's folder, so that a search
// can resume.
#pragma once

#include <map>

#include "analysis/bill.hpp"
#include "experiment/runner/experiment.hpp"
#include "experiment/topology-search/design_space.hpp"

namespace pcclab {

struct DesignSearchPlan {
    /// Throws InputError if no design of a quick random sample keeps to the limits.
    void check() const;

    DesignSpace space;
    /// The path is empty for the built-in list.
    fs::path prices_file;
    fabric::PriceList prices;
    double most_usd = INFINITY;
    /// The number of distinct designs to score, and the most time to do it in.
    std::size_t budget = 0;
    double seconds = INFINITY;
    std::size_t population = 0;
    /// The number of processes that score a generation.
    std::size_t processes = 1;
    std::uint32_t seed = 1;
    std::size_t finalists = 0;
    /// The scenario that the finalists run, each in place of its topology.
    ScenarioRequest job;
};

struct FabricDesign {
    bool is_scored() const { return !costs.empty(); }
    double cost_usd() const { return number_at(score, "cost_usd").value(); }

    /// A hash of the design's links and of all else that decides its score.
    std::string id;
    std::string name;
    std::string toml;
    bool is_known = false;
    bool within_limits = true;
    Json score;
    /// The costs are in the order of design_objectives. There are none if the design has no score, or no path
    /// for some traffic.
    Costs costs;
    /// The run of the job, if the design is a known one or a finalist.
    std::optional<ExperimentRun> trial;
};

struct DesignSearchResult {
    /// The known designs come first, and then the others in the order in which they were found.
    std::vector<FabricDesign> designs;
    /// The indexes of the found designs that no other found design dominates, cheapest first.
    std::vector<std::size_t> front;
    std::size_t generations = 0;
    /// These count only the scores that the folder did not have already.
    std::size_t scored_now = 0;
    double scoring_cpu_s = 0;
};

/// `progress` is given the share of the first stage that is done, and a short description.
DesignSearchResult search_designs(const DesignSearchPlan& plan, Experiment& experiment,
                                  const std::function<void(double, const std::string&)>& progress);

}  // namespace pcclab
