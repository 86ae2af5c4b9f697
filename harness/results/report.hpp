// Makes the HTML pages of results.
#pragma once

#include <span>
#include <string>

#include "results/stored_run.hpp"

namespace pcclab {

/// Returns report.html for one run, or several side by side. It needs no other file and no network.
std::string report_page(std::span<const StoredRun> runs);
/// Returns the data from which that page is drawn.
Json report_data(std::span<const StoredRun> runs);

/// Returns a page of dashboards/, with its styles and scripts inlined, and `data` where the page's script
/// finds it. Only a page that `has_server` may make requests.
std::string build_page(std::string_view script, const Json& data, bool has_server = false);

}  // namespace pcclab
