// Finds a sweep's best setting, from its document alone.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/json.hpp"

namespace pcclab {

/// Returns a figure of one of the document's runs. A run that did not complete gives none, since its figures
/// would pass for good ones.
std::optional<double> sweep_figure(const Json& run, const std::string& metric);
/// Returns the document's runs in groups that differ only in their seed.
std::vector<std::span<const Json>> runs_by_setting(const Json& sweep);

struct SweepVerdict {
    /// The first line names the best setting, or says why there is none. Further lines qualify it.
    std::string text;
    /// The index of the best setting's first run.
    std::optional<std::size_t> run;
    /// Whether the figure differs between settings.
    bool varies = false;
};

/// The best setting has the best mean over the seeds, among those whose runs all kept their limits.
SweepVerdict judge_sweep(const Json& sweep, const std::string& metric);
/// Returns the document's `best`, by the first of its metrics that ranks the settings. It may be null.
Json best_setting_json(const Json& sweep);
/// Returns a sentence on the limits that the runs broke, or nothing if they broke none.
std::string sweep_limits_text(const Json& sweep);
/// Returns what the terminal says below the table. `folder` is the sweep's.
std::string sweep_verdict_text(const Json& sweep, const fs::path& folder);

}  // namespace pcclab
