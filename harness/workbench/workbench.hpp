#pragma once

#include <list>
#include <mutex>

#include "scenario/load.hpp"
#include "system/process.hpp"
#include "workbench/library.hpp"

namespace pcclab {

/// What the workbench's page can ask for, apart from how it asks. docs/workbench.md describes each request.
class Workbench {
public:
    explicit Workbench(Library library) : library_(std::move(library)) {}

    /// Any thread may call these. They throw InputError.
    Json answer(std::string_view request, const Json& body);
    /// A report or a table of a result.
    std::string result_file(const fs::path& name);
    /// Interrupts the runs, and gives them a few seconds to save what they have.
    void close();

private:
    /// A `pcclab run` that was started here.
    struct Job {
        /// Of its result.
        std::string name;
        std::string command;
        TemporaryFolder scratch;
        std::optional<ChildProcess> child;
    };

    ScenarioRequest request_from(const Json& body) const;
    Job* find_job(const std::string& name);
    Json list();
    Json describe(const Json& body) const;
    Json start(const Json& body);
    Json view(const Json& body);

    std::mutex mutex_;
    Library library_;
    std::list<Job> jobs_;
};

}  // namespace pcclab
