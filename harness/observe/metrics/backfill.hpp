// Exports a finished run as OpenMetrics text, which `promtool` can load into Prometheus. A run lasts
// milliseconds, so its time is stretched to fill a dashboard.
#pragma once

#include <string>

#include "system/files.hpp"

namespace pcclab {

struct BackfillRequest {
    /// The run's result folder.
    std::string result;
    /// The file to write.
    std::string out;
    /// The `run` label. If it is empty, it is made from the scenario's and the firmware's names.
    std::string label;
    /// How many seconds stand for one of the run's. With 0, a fitting power of ten is chosen.
    double stretch = 0;
    /// The Unix time at which the run is to end.
    double end_s = 0;
};

/// How the run was exported. Its times are Unix times.
struct Backfill {
    std::string label;
    double stretch;
    double start_s;
    double end_s;
};

/// Throws InputError.
Backfill write_backfill(const BackfillRequest& request);

}  // namespace pcclab
