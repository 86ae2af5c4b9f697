// Works out what `run` runs, and from which checkpoints: a scenario, the rest of a stored run, or a branch of
// one.
#pragma once

#include "experiment/runner/checkpoint_keeper.hpp"
#include "scenario/load.hpp"

namespace pcclab {

struct RunRequest {
    ScenarioRequest scenario;
    /// These three are the texts of --resume, --at and --out.
    std::string resume;
    std::string at;
    fs::path out;
    /// If tools watch the run, this returns the time from which they do, on the scenario's clock.
    std::function<Time(const Scenario&)> watched_from;
};

struct RunPlan {
    Scenario scenario;
    std::optional<CheckpointSource> source;
    /// A run that goes on with an unfinished result takes its place, unless it is given another.
    fs::path out;
    bool is_branch = false;
};

/// Without --resume, checkpoints are still used where that changes nothing: those of an unfinished result at
/// `out`, and those of a result that is repeated for its tools. Throws InputError.
RunPlan plan_run(const RunRequest& request);

}  // namespace pcclab
