// `compare --baseline`: the baseline and each candidate run the same scenarios on the same seeds, and every
// figure gets a verdict. verdict.hpp has the statistics.
#pragma once

#include <set>

#include "experiment/compare/firmware_scenarios.hpp"
#include "experiment/compare/suite.hpp"
#include "experiment/compare/verdict_report.hpp"
#include "experiment/runner/exit_status.hpp"

namespace pcclab {

struct BaselineRequest {
    ScenarioRequest base;
    /// The scenarios. There may be none if `base` needs no file, or the suite is run.
    std::vector<std::string> files;
    bool suite = false;
    std::string baseline;
    /// The candidates. If there are none, the scenario's own firmware is the candidate.
    std::vector<std::string> firmware;
    /// With 0 there are ten.
    std::size_t seeds = 0;
    /// The figures to judge in place of the usual ones, as --metric gives them.
    std::vector<std::string> metrics;
    /// The least change that counts, in percent of the baseline.
    double tolerance = 1;
    /// Each scenario is repeated under other values of the NIC settings that are guesses.
    bool robust = false;
    bool fail_if_worse = false;
    /// If this is a share, such as "50%", a candidate runs on those hosts only, and the others keep the
    /// baseline.
    std::string rollout;
};

struct BaselineResult {
    VerdictReport verdicts;
    /// What verdict.json holds.
    Json document;
    Conclusion conclusion;
};

class BaselineComparison {
public:
    /// Loads every scenario under every firmware, so that bad input costs no wait. Throws InputError.
    BaselineComparison(BaselineRequest request, const OnLoaded& on_loaded);

    std::size_t planned_runs() const { return cases_.size() * request_.seeds * sources_.size(); }
    std::vector<std::string> identity() const;
    /// Writes the verdicts to the folder `out`, or under results/ if that is empty. Returns nothing after an
    /// interrupt.
    std::optional<BaselineResult> run(Experiment& experiment, const fs::path& out) const;

private:
    /// One scenario, perhaps with one NIC setting changed, to run under every firmware on every seed.
    struct Case {
        ScenarioRequest request;
        /// The name in the report, which differs from the scenario's own if two scenarios share that.
        std::string name;
        /// The setting that --robust changes, or empty.
        std::string setting;
        std::uint64_t first_seed;
        std::vector<Criterion> criteria;
        /// Each firmware's label, and its scenario.toml.
        std::vector<std::string> labels;
        std::vector<std::string> resolved;
        std::vector<std::string> remarks;
    };

    /// The first run of each firmware that did not complete, and the first that only drew a warning.
    struct Problems {
        void add(const std::string& label, const ExperimentRun& run, const std::string& seed);

        std::set<std::pair<std::string, bool>> seen;
        std::vector<StoredRun> runs;
    };

    /// The summaries of a case, by firmware and then by seed.
    using Summaries = std::vector<std::vector<Json>>;

    void add_cases(const std::string& file, const SuiteCase* suite_case, const OnLoaded& on_loaded);
    std::vector<Criterion> criteria_for(const Scenario& scenario, const SuiteCase* suite_case) const;
    std::optional<Summaries> run_case(const Case& one, Experiment& experiment, Problems& problems) const;
    CandidateVerdicts judge_candidate(const Case& one, const Summaries& summaries,
                                      std::size_t firmware) const;

    BaselineRequest request_;
    /// The baseline, and then the candidates.
    std::vector<std::string> sources_;
    std::optional<SuiteFiles> suite_;
    /// Each scenario's plain case is followed by those with a setting changed.
    std::vector<Case> cases_;
    std::size_t scenarios_ = 0;
};

}  // namespace pcclab
