#pragma once

#include <string>
#include <vector>

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct Finding {
    /// idle, unmeasured, pauses, pause-victims, near-pause, collision, cores, loss or hot-link; or
    /// "firmware-" and the kind of a warning.
    std::string kind;
    std::string text;
};

/// Why the run went as it did, most telling first.
std::vector<Finding> explain(const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
