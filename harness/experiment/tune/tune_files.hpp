// What a tuning ends with. The tables, the CSV file and the page are made from its document alone.
#pragma once

#include "experiment/tune/tuner.hpp"
#include "system/table.hpp"

namespace pcclab {

/// tune.json; docs/tuning.md describes each key.
Json tune_document(const TunePlan& plan, const TuneOutcome& tuning);

struct TitledTable {
    std::string title;
    Table table;
};

/// Only those that have rows.
std::vector<TitledTable> tune_tables(const Json& tuning);
/// Whether the winner can be trusted, in a sentence or two.
std::string tune_verdict(const Json& tuning);
/// A row for each candidate.
std::string tune_csv(const Json& tuning);
std::string tune_page(const Json& tuning);

}  // namespace pcclab
