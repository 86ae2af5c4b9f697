#pragma once

#include "backend/deployment.hpp"
#include "results/run_record.hpp"

namespace pcclab {

/// Adds what the firmware itself has to say: its log, counters, histograms and warnings, and a replay of its
/// fault.
void report_firmware(const Deployment& deployment, RunRecord& record);

/// The message of a run's ending, for a command that keeps no result folder.
std::string without_replay_hint(const std::string& message);

/// What the result folder calls this firmware's ELF file.
std::string stored_name(const Scenario& scenario, const cores::Image& image);

}  // namespace pcclab
