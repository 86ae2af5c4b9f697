// One run of an experiment: what is asked for, and what came of it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "experiment/runner/worker.hpp"
#include "results/json.hpp"
#include "scenario/load.hpp"
#include "scenario/setting_lookup.hpp"

namespace pcclab {

/// The `format` of sweep.json, tune.json and search.json.
inline constexpr int experiment_format = 1;
/// The most runs of a grid, and the largest budget of a tuning.
inline constexpr std::size_t most_experiment_runs = 10'000;

/// A scenario key, and a value as --set takes it.
struct Setting {
    bool operator==(const Setting&) const = default;

    std::string key;
    std::string value;
};
using Settings = std::vector<Setting>;

enum class RunOutcome : std::uint8_t {
    not_run,
    done,
    expectation_failed,
    firmware_fault,
    stalled,
    /// The run's settings make no valid scenario.
    refused,
    /// The run's process left no result.
    lost,
};

/// Returns the status with which a run of this outcome ends a sweep.
int exit_status_of(RunOutcome outcome);

struct ExperimentRun {
    /// The run is `base` with `settings` laid over it.
    ExperimentRun(ScenarioRequest base, Settings settings);

    /// Whether the run reached its end, so that its figures can be compared.
    bool completed() const {
        return outcome == RunOutcome::done || outcome == RunOutcome::expectation_failed;
    }
    /// Returns the run's entry for `runs[]` in an experiment's document.
    Json to_json() const;

    ScenarioRequest request;
    Settings set;
    ResultDetail detail = ResultDetail::whole;

    // Experiment::prepare fills these in.
    /// A hash of all that decides the result. It stays empty if the scenario does not load.
    std::string id;
    std::string scenario_name;
    /// How many such runs may be under way together, given the memory and the NICs.
    std::size_t most_at_once = 1;
    /// The run's part in the progress of its batch.
    double weight = 1;

    RunOutcome outcome = RunOutcome::not_run;
    std::string error;
    /// The summary is null if there is no result.
    Json summary;
    /// The result was in the folder already, or came from a run just like this one.
    bool reused = false;
};

/// Returns the settings as an object, in which numbers and booleans keep their types.
Json settings_json(const Settings& settings);
/// Turns such an object into text like "nic.cores=2, seed=3".
std::string settings_text(const Json& settings);
/// Returns a string as it is, and anything else as JSON.
std::string plain_text(const Json& value);

/// Returns the `pcclab run` command for a request.
std::vector<std::string> run_words(const ScenarioRequest& request);
/// Returns the first thing that the request gives, as a user would write it, or nothing if it is empty.
std::string first_option_of(const ScenarioRequest& request);

/// A parameter that is set for several firmwares may be missing from some. This throws InputError for one
/// that none has. `whole` is a word for the message, such as "sweep".
void check_shared_parameters(const ScenarioRequest& request, std::span<const Scenario> scenarios,
                             std::string_view whole);

}  // namespace pcclab
