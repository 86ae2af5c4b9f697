// The sentences of a summary that say why a run went as it did.
#pragma once

#include <string>
#include <vector>

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct Finding {
    /// The kind is a word for scripts, such as idle, unmeasured, pauses, pause-victims, near-pause,
    /// collision, cores, loss or hot-link; or "firmware-" and the kind of a warning.
    std::string kind;
    std::string text;
};

/// Returns the findings of a run on packets, the most telling first.
std::vector<Finding> explain(const Scenario& scenario, const RunRecord& record);

void add_finding(Json& summary, const Finding& finding);

}  // namespace pcclab
