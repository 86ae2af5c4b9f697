// The plain comparison: a few runs in one table and one report, with no statistics.
#pragma once

#include "experiment/compare/firmware_scenarios.hpp"
#include "experiment/runner/exit_status.hpp"

namespace pcclab {

struct SideBySide {
    std::vector<StoredRun> runs;
    /// What compare.json holds.
    Json document;
    Conclusion conclusion;
};

/// Runs each candidate, and writes the comparison to the folder `out`, or under results/ if that is empty.
/// After an interrupt it compares what has been recorded, and returns nothing if no run had started.
std::optional<SideBySide> compare_firmware(const FirmwareScenarios& candidates, Experiment& experiment,
                                           const fs::path& out);

/// Compares result folders, and writes the comparison in the same way. With `most_error`, a percentage, they
/// must be a simulated and a measured run of one scenario, and the comparison fails if a job's error is
/// larger. Throws InputError.
SideBySide compare_results(const std::vector<std::string>& folders, std::optional<double> most_error,
                           const fs::path& out);

/// Returns the error for asking for such a limit on anything else.
InputError no_prediction_error(const std::string& reason = "there is no prediction to judge");

}  // namespace pcclab
