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

/// Returns what a run on packets shows of the fabric as a whole. The findings of each job are in causes.hpp.
std::vector<Finding> findings_of_packets(const Scenario& scenario, const RunRecord& record);

void add_finding(Json& summary, const Finding& finding);

}  // namespace pcclab
