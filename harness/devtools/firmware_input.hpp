// How the firmware tools find the firmware and the scenario that they work on.
#pragma once

#include "scenario/load.hpp"

namespace pcclab {

/// Returns a request for `source`, with the include folders and definitions of `request`.
FirmwareRequest firmware_request(const std::string& source, const ScenarioRequest& request,
                                 std::optional<FirmwareRole> role = {});

/// Whether `input` is a recording of events, by its name or, in a pipe, by its first line.
bool names_recording(const std::string& input);

/// Returns the request with `input` as its firmware or its scenario: whichever the request leaves open, or
/// else whichever the input looks like.
ScenarioRequest with_firmware_or_scenario(ScenarioRequest request, const std::string& input);

/// Loads the request. If it names no file or workload, the scenario is the scenario.toml in the firmware's
/// folder, or else an 8:1 incast.
Scenario load_with_default_scenario(ScenarioRequest request);

}  // namespace pcclab
