// The requests that the workbench's page can make, without the HTTP that carries them.
#pragma once

#include <list>
#include <mutex>

#include "scenario/load.hpp"
#include "system/process.hpp"
#include "workbench/catalog.hpp"

namespace pcclab {

/// docs/running/workbench.md describes each request. Any thread may call the public functions.
class Workbench {
public:
    explicit Workbench(WorkbenchCatalog catalog) : catalog_(std::move(catalog)) {}

    /// Throws InputError.
    Json answer(std::string_view request, const Json& body);
    /// Returns a result's report, or one of its CSV files. Throws InputError.
    std::string result_file(const fs::path& name);
    /// Interrupts the runs, and gives them a few seconds to save what they have.
    void close();

private:
    /// A `pcclab run` that was started here.
    struct StartedRun {
        /// The name of the run's result folder.
        std::string name;
        /// The `command` that started it, with the `notes` and `warnings` of its scenario.
        Json remarks;
        bool is_cancelled = false;
        TemporaryFolder scratch;
        std::optional<ChildProcess> child;
    };

    ScenarioRequest request_from(const Json& body) const;
    static Json failure_of(StartedRun& run);
    StartedRun* find_run(const std::string& name);
    bool has_result(const std::string& name) const;
    fs::path folder_of(const std::string& name) const;
    void forget_deleted();
    Json list();
    Json describe(const Json& body) const;
    Json start(const Json& body);
    Json view(const Json& body);

    std::mutex mutex_;
    WorkbenchCatalog catalog_;
    std::list<StartedRun> runs_;
};

}  // namespace pcclab
