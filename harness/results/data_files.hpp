// The files of a result that hold its data in bulk.
#pragma once

#include <string>

#include "formats/text/csv.hpp"
#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

void write_flows_csv(const Scenario& scenario, const RunRecord& record, const PartSink& sink);
/// Returns an empty text if no port was paused.
std::string pauses_csv(const Scenario& scenario, const RunRecord& record);
/// The time series, and the curves of completion time and slowdown.
Json series_json(const Scenario& scenario, const RunRecord& record);
/// The panels of that, with times from the first job's start.
Series series_from_json(const Json& json);

// As HPCC's ns-3 writes them: its node ids, its ports from 1, and its clock in nanoseconds.
std::string hpcc_fct_file(const Scenario& scenario, const RunRecord& record);
std::string hpcc_pfc_file(const Scenario& scenario, const RunRecord& record);
std::string hpcc_qlen_file(const Scenario& scenario, const RunRecord& record);

}  // namespace pcclab
