#pragma once

#include "backend/packet/deployment.hpp"
#include "results/run_record.hpp"

namespace pcclab {

/// Adds what the firmware itself has to say: its log, counters, histograms and warnings, and a replay of its
/// fault.
void report_firmware(const Deployment& deployment, RunRecord& record);

/// Ends the message of a run whose result has a fault.replay.
inline constexpr std::string_view fault_replay_hint =
    "\n  `pcclab firmware replay RESULT/fault.replay` runs that handler again";

/// As firmware.log has them. `who` printed them.
std::string log_lines(const cores::Log::Entry& entry, const std::string& who);

/// The message of a run's ending, for a command that keeps no result folder.
std::string without_replay_hint(const std::string& message);

/// What the result folder calls this firmware's ELF file.
std::string stored_name(const Scenario& scenario, const cores::Image& image);

}  // namespace pcclab
