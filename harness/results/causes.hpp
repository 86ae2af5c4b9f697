// Turns delays into the causes that a summary, a report and `pcclab explain` give.
#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Returns a list, greatest first, of `kind`, `time_s`, `where`, `text` and `places`. The delays are those of
/// the job with this index, or of one of its flows.
Json causes_json(const Scenario& scenario, std::uint32_t job, const Delays& delays);

/// Puts the notable causes of the summary's jobs at the front of its findings.
void add_findings_of_causes(Json& summary, const Scenario& scenario, const RunRecord& record);

/// Returns the causes of each plotted flow, and what each link cost the jobs.
Json explanations_json(const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
