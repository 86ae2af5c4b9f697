// The files of a result that only jobs with collectives have.
#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// collectives.csv, timeline.json and each training job's EndToEnd.csv, by name, as far as the jobs call for
/// them.
std::map<std::string, std::string> job_files(const Scenario& scenario, const RunRecord& record);

/// Chrome's trace events, which Perfetto opens. Empty if there is no training job and no trace.
std::string timeline_json(const Scenario& scenario, const RunRecord& record);
/// For the report: each training job's passes, stage by stage.
Json pipeline_charts(const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
