// The files that the workbench may offer and show.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/json.hpp"
#include "results/stored_run.hpp"

namespace pcclab {

/// Lists the scenarios and firmware under one folder, and the results under
/// another. Nothing outside them is reached, by links or otherwise.
class WorkbenchCatalog {
public:
    /// Throws InputError.
    WorkbenchCatalog(fs::path folder, fs::path results);

    /// Looks through the folder again.
    void refresh();
    /// The names are as `pcclab run` takes them from the working folder. The ready scenarios come after the
    /// folder's own.
    const std::vector<std::string>& scenarios() const { return scenarios_; }
    const std::vector<std::string>& firmware() const { return firmware_; }

    const fs::path& results_folder() const { return results_; }
    /// Lists the results, newest first. Each has its `name` under that folder, its `kind` and the time that
    /// it was `written`. A run also has its `outcome`, its `time_s`, and any `error`.
    Json results();
    /// Returns the real path of a file under the results' folder. Throws InputError if there is no such file.
    fs::path result_file(const fs::path& name) const;
    StoredRun load_run(const std::string& name) const;
    /// Returns the start of what a run's firmware printed.
    std::string firmware_log(const std::string& name) const;

private:
    void add_ready_scenarios();
    Json outcome_of(const std::string& name) const;

    fs::path folder_;
    fs::path results_;
    std::vector<std::string> scenarios_;
    std::vector<std::string> firmware_;
    /// The last list of results, by name. The page asks often, and a summary is read only when it is new.
    std::map<std::string, Json> listed_;
};

}  // namespace pcclab
