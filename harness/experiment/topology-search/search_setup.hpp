// Turns a user's input and limits into the plan of a topology search.
#pragma once

#include <string>
#include <vector>

#include "experiment/topology-search/design_search.hpp"
#include "system/files.hpp"

namespace pcclab {

struct DesignSearchLimits {
    /// A switch's ports at a NIC's whole rate. With 0, it is that of the input's largest switch.
    int radix = 0;
    /// The most links that a GPU may have.
    int ports = 2;
    double most_usd = INFINITY;
    /// The path of a price list, or empty for the built-in one.
    std::string prices;
    /// The number of designs to score. With 0, it is 5000 unless `minutes` is finite.
    int budget = 0;
    double minutes = INFINITY;
    int population = 128;
    int finalists = 24;
};

/// The plan may name a file that this object owns, so this must outlive the search.
class DesignSearchSetup {
public:
    /// `request` gives the GPUs and NICs, and perhaps the job. Throws InputError.
    DesignSearchSetup(ScenarioRequest request, const DesignSearchLimits& limits, std::size_t processes);

    const DesignSearchPlan& plan() const { return plan_; }
    const std::string& name() const { return name_; }
    /// The request has no job, so the finalists train GPT-3 13B.
    bool has_default_job() const { return !input_has_jobs_ && request_.workload.empty(); }
    /// Returns the words that tell this search from others of the same name.
    std::vector<std::string> identity() const;
    std::size_t most_runs() const { return plan_.finalists + plan_.space.known_designs().size(); }

    /// Loads the second stage's job on the input's topology, so that a mistake in it need not wait for the
    /// first stage to end. Throws InputError.
    Scenario load_job() const;

private:
    ScenarioRequest request_;
    std::vector<std::string> topology_settings_;
    std::string name_;
    bool input_has_jobs_ = false;
    DesignSearchPlan plan_;
    TemporaryFolder scratch_;
};

}  // namespace pcclab
