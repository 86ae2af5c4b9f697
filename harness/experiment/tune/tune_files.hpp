// What a tuning ends with. The tables, the CSV file and the page are made from its document alone.
#pragma once

#include "experiment/tune/tuner.hpp"
#include "system/table.hpp"

namespace pcclab {

/// Returns tune.json, whose keys docs/running/tuning.md describes.
Json tune_document(const TunePlan& plan, const TuneResult& tuning);

struct TitledTable {
    std::string title;
    Table table;
};

/// Returns the tables that have rows.
std::vector<TitledTable> tune_tables(const Json& tuning);
/// Returns the tables of the NICs' and the switches' settings that the winner ran with, if they have rows.
std::vector<TitledTable> deployment_tables(const Json& tuning);
/// Says whether the winner can be trusted, in a sentence or two.
std::string tune_verdict(const Json& tuning);
/// Returns lines on what the winner changes, and on the limits that candidates with better figures broke.
std::string tune_reasons(const Json& tuning);
/// The file has a row for each candidate.
std::string tune_csv(const Json& tuning);
std::string tune_page(const Json& tuning);
/// Writes the winner's settings into the experiment's folder, as a scenario fragment, as scripts for NICs and
/// as NCCL's variables.
void write_settings_files(const Json& tuning, const Scenario& scenario, const Experiment& experiment);

}  // namespace pcclab
