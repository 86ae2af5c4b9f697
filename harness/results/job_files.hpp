// Gathers what the jobs add to a result's files.
#pragma once

#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Returns the jobs' own files by name, and collectives.csv and timeline.json if any job has something for
/// them.
std::map<std::string, std::string> job_files(const Scenario& scenario, const RunRecord& record);

/// Adds the jobs' own charts to the report's series.
void add_job_charts(Json& series, const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
