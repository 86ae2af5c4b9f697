// The firmware's part of a packet run's record.
#pragma once

#include "backend/packet/deployment.hpp"
#include "results/run_record.hpp"

namespace pcclab {

/// Adds the firmware's log, counters, histograms and warnings to `record`, and a replay of its fault if it
/// had one.
void report_firmware(const Deployment& deployment, RunRecord& record);

/// This hint ends the message of a run whose result has a fault.replay.
inline constexpr std::string_view fault_replay_hint =
    "\n  `pcclab firmware replay RESULT/fault.replay` runs that handler again";

/// Formats an entry as lines of firmware.log. `who` names the NIC that printed it.
std::string log_lines(const cores::Log::Entry& entry, const std::string& who);

/// Removes that hint from a run's message, for a command that keeps no result folder.
std::string without_replay_hint(const std::string& message);

/// Returns the name of this firmware's ELF file in the result folder.
std::string stored_name(const Scenario& scenario, const cores::Image& image);

}  // namespace pcclab
