// Makes the HTML pages of results.
#pragma once

#include <span>
#include <string>

#include "results/stored_run.hpp"

namespace pcclab {

/// Returns report.html for one run, or several side by side. It needs no other file and no network. The
/// commands that it shows name each run's result, which `folders` gives as a path from the page's folder.
/// With none, that is the page's own.
std::string report_page(std::span<const StoredRun> runs, const std::vector<std::string>& folders = {});
/// Returns the data from which that page is drawn.
Json report_data(std::span<const StoredRun> runs, const std::vector<std::string>& folders);
/// Returns the folders in which a comparison keeps its runs.
std::vector<std::string> label_folders(std::span<const StoredRun> runs);

/// Tells a stored page which folder it is in, as a server must, since the page's address does not say then.
std::string with_folder(std::string page, const fs::path& folder);

/// Returns a page of dashboards/, with its styles and scripts inlined, and `data` where the page's script
/// finds it. Only a page that `has_server` may make requests.
std::string build_page(std::string_view script, const Json& data, bool has_server = false);

}  // namespace pcclab
