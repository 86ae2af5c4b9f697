// The work of `firmware profile`: where a firmware's cycles go, and how many events its cores can sustain.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "fabric/ending.hpp"
#include "recording/recording.hpp"
#include "results/json.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// A NIC's peak demand is the rate of its events in the busiest interval of this length.
inline constexpr Time peak_demand_interval = 100us;

struct FirmwareProfile {
    FirmwareFile file;
    /// The content of profile.json, which docs/firmware/debugging.md describes.
    Json json;
    /// The line coverage, in lcov's format.
    std::string coverage;
    /// A recording of the slowest handler, if any handler ran.
    std::optional<Recording> worst;
    std::vector<std::string> warnings;
    /// How the run ended. The profile of a recording always counts as finished.
    fabric::Ending ending;
};

/// Runs the scenario on packets, and profiles its first firmware. `flows` are the texts of --flow, and
/// `progress` is as in RunOptions.
FirmwareProfile profile_scenario(const Scenario& scenario, const std::vector<std::string>& flows = {},
                                 const std::function<bool(Time, double)>& progress = {});

/// Profiles `file` on a recording's events. `path` names the recording in messages. Throws FirmwareFault and
/// InputError.
FirmwareProfile profile_recording(const FirmwareFile& file, const Recording& recording,
                                  const std::string& path, const std::vector<std::string>& flows = {});

/// Writes the profile's files to the folder `out`, or to a new one under results/ if that is empty. The
/// folder's path is added to the JSON as "result".
void store_profile(FirmwareProfile& profile, const fs::path& out);

}  // namespace pcclab
