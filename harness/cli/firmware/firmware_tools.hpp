// The commands under `firmware` that have files of their own, and what they share.
#pragma once

#include "cli/scenario_options.hpp"
#include "devtools/firmware_input.hpp"

namespace pcclab {

void add_firmware_project_commands(const Command& group);
void add_firmware_replay_command(const Command& group);
void add_firmware_profile_command(const Command& group);
void add_firmware_stress_command(const Command& group);

/// Obtains firmware, and prints what was compiled and the compiler's warnings.
FirmwareFile obtain_with_notes(const FirmwareRequest& request);

}  // namespace pcclab
