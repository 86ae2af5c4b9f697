#pragma once

#include <span>
#include <string>

#include "results/stored_run.hpp"

namespace pcclab {

/// report.html for one run, or several side by side. It needs no other file and no network.
std::string report_page(std::span<const StoredRun> runs);
/// What that page is drawn from.
Json report_data(std::span<const StoredRun> runs);

/// A page of dashboards/: its template with styles and scripts inlined, and `data` where the page's script
/// finds it. Only a page that `has_server` may make requests.
std::string build_page(std::string_view script, const Json& data, bool has_server = false);

}  // namespace pcclab
