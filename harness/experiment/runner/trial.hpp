#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "results/json.hpp"
#include "scenario/load.hpp"
#include "scenario/setting_lookup.hpp"

namespace pcclab {

inline constexpr int experiment_format = 1;
inline constexpr std::size_t most_trials = 10'000;

/// A scenario key, and a value as --set takes it.
struct Setting {
    bool operator==(const Setting&) const = default;

    std::string key;
    std::string value;
};
using Settings = std::vector<Setting>;

/// One run of an experiment.
struct Trial {
    enum class Outcome : std::uint8_t {
        not_run,
        done,
        expectation_failed,
        firmware_fault,
        stalled,
        /// Its settings make no scenario.
        refused,
        /// Its process left no result.
        lost,
    };

    /// `base` with `settings` over it.
    Trial(ScenarioRequest base, Settings settings);

    /// It ran to its end, so that its figures can be compared.
    bool completed() const { return outcome == Outcome::done || outcome == Outcome::expectation_failed; }
    /// An entry of `runs[]`.
    Json to_json() const;

    ScenarioRequest request;
    Settings set;
    /// A hash of all that decides its result.
    std::string id;
    Outcome outcome = Outcome::not_run;
    std::string error;
    /// Null if there is no result.
    Json summary;
    /// It runs on real NICs, where another run at the same time would disturb it.
    bool runs_alone = false;
    /// Its result was there already.
    bool reused = false;
};

/// Numbers and flags keep their types.
Json settings_json(const Settings& settings);
/// "nic.cores=2, seed=3", from that.
std::string settings_text(const Json& settings);
/// A string as it is, and anything else as JSON.
std::string plain_text(const Json& value);

/// The `pcclab run` command for a request.
std::vector<std::string> run_words(const ScenarioRequest& request);

/// A parameter that is set for all may be missing from some, but one that none has is a mistake.
/// `whole` names what the scenarios make up, for the InputError.
void check_shared_parameters(const ScenarioRequest& request, std::span<const Scenario> scenarios,
                             std::string_view whole);

}  // namespace pcclab
