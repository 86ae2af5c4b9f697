// What a sweep ends with. The table, the CSV file and the page are made from its document alone.
#pragma once

#include "experiment/runner/exit_status.hpp"
#include "experiment/sweep/grid.hpp"
#include "system/table.hpp"

namespace pcclab {

/// Returns `first`, followed by the figures that are usually wanted.
std::vector<std::string> wanted_metrics(const Grid& grid, std::vector<std::string> first);
/// Returns sweep.json. Its `metrics` are those given, and then the usual ones that some run has.
Json sweep_document(const Grid& grid, std::vector<std::string> metrics);

/// The file has a row for each run. It holds nothing of the host, so the same sweep gives the same bytes.
std::string sweep_csv(const Json& sweep);
/// The table has a row for each combination, with the first `metrics` figures as means over the seeds.
Table sweep_table(const Json& sweep, std::size_t metrics);
std::string sweep_page(const Json& sweep);

/// Says which runs failed. The status is the highest that any of their outcomes gives.
Conclusion conclude_sweep(const Grid& grid);

/// Returns the value as a CSV cell, which is empty for null and NaN.
std::string csv_cell(const Json& value);

}  // namespace pcclab
