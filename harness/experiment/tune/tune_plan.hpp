// What a tuning is to do: its scenarios, its objectives, and the space of settings to search.
#pragma once

#include <memory>

#include "backend/packet/time_estimate.hpp"
#include "experiment/sweep/variation.hpp"
#include "experiment/tune/scoring.hpp"

namespace pcclab {

/// A tuning as the command line gives it.
struct TuneRequest {
    ScenarioRequest base;
    /// The scenarios. There may be none if `base` needs no file.
    std::vector<std::string> files;
    /// The keys to search, as --vary gives them. If there are none, all the firmware's parameters are
    /// searched.
    std::vector<std::string> variations;
    std::vector<std::string> minimize;
    std::vector<std::string> maximize;
    /// KEY=VALUE settings that make the job smaller, for the search alone.
    std::vector<std::string> cut;
    /// Firmware to set beside the winner.
    std::vector<std::string> other_firmware;
    /// Every candidate also runs the suite, and must not make any case much worse than the start does.
    bool suite = false;
    /// How much worse a case may become, in percent.
    double suite_tolerance = 10;
    /// A search on the hybrid back end is checked on packets, if that takes about this long at most.
    double packet_minutes = long_run.count();
    bool at_random = false;
    int budget = 200;
    int seeds = 1;
    int check_seeds = 5;
    int batch = 0;
    int search_seed = 1;
};

/// A request that has been checked, with its scenarios loaded.
struct TunePlan {
    /// Throws InputError.
    explicit TunePlan(TuneRequest given);

    /// Returns all that steers the search except the budget, so that a larger budget resumes in the same
    /// default folder.
    std::vector<std::string> identity() const;
    Settings settings_at(const Point& point) const;
    /// Returns how many runs of the budget a candidate costs on one seed. The suite is free if there are
    /// other scenarios, and otherwise counts as one run.
    std::size_t budgeted_runs() const { return std::max<std::size_t>(1, own_scenarios); }
    /// Returns the settings of `set` that apply to this scenario. A case of the suite takes only those of the
    /// firmware, NICs and switches.
    Settings settings_for(std::size_t scenario, Settings set) const;
    Scorer scorer(std::span<const ExperimentRun> start) const;
    bool checks_on_packets() const { return packet_check && packet_check->count() <= request.packet_minutes; }

    TuneRequest request;
    std::vector<Objective> objectives;
    /// These three lists have an entry for each file, and then for each case of the suite. The search runs
    /// `cut`, and `scenarios` has those requests loaded.
    std::vector<ScenarioRequest> whole;
    std::vector<ScenarioRequest> cut;
    std::vector<Scenario> scenarios;
    std::size_t own_scenarios = 0;
    /// If the search skips packets, the check on packets would take about this long.
    std::optional<Minutes> packet_check;
    std::unique_ptr<SuiteFiles> suite_files;
    std::vector<Dimension> space;
    SearchPlan search;
};

}  // namespace pcclab
