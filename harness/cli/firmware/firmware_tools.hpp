// The commands under `firmware` that have files of their own, and what they share.
#pragma once

#include "cli/scenario_options.hpp"
#include "runtime/firmware_warning.hpp"

namespace pcclab {

void add_firmware_project_commands(const Command& group);
void add_firmware_replay_command(const Command& group);
void add_firmware_profile_command(const Command& group);
void add_firmware_stress_command(const Command& group);

/// `source` with the request's -I and -D. It says what was compiled.
FirmwareFile obtain_aloud(const std::string& source, const ScenarioRequest& request,
                          std::optional<Role> role = {});

/// With no file or workload in the request: the scenario.toml in the firmware's folder, or else an 8:1
/// incast.
Scenario load_with_default_scenario(ScenarioRequest request);

/// Says each warning, and returns their texts.
std::vector<std::string> say_firmware_warnings(std::span<const cores::FirmwareWarning> raised_warnings);

}  // namespace pcclab
