// The folder in which an experiment keeps its runs, locked against other processes.
#pragma once

#include <string>
#include <vector>

#include "system/descriptor.hpp"
#include "system/files.hpp"

namespace pcclab {

class ExperimentFolder {
public:
    /// Opens or makes the folder of a sweep, a tuning or a search, whose runs stay. `kind` is a word such as
    /// "sweep". Throws InputError if the folder holds anything else, or another process is using it.
    static ExperimentFolder open(const fs::path& folder, const std::string& kind);

    /// Opens or makes a folder for runs that are needed only until the result `out` has been written. It is
    /// called OUT.unfinished, so that the user sees what an interrupt has left. If another process is using
    /// that one, it is OUT.unfinished-2, and so on. A folder that was left behind is taken before a new one.
    static ExperimentFolder open_temporary(const fs::path& out, const std::string& kind);

    /// The path is absolute.
    const fs::path& path() const { return path_; }
    const std::string& kind() const { return kind_; }
    /// Whether the folder already held runs when it was opened.
    bool is_resumed() const { return is_resumed_; }

    /// Removes the folder with all that is in it, if it can.
    void remove();

private:
    ExperimentFolder(const fs::path& folder, std::string kind, FileDescriptor lock);

    fs::path path_;
    std::string kind_;
    FileDescriptor lock_;
    bool is_resumed_;
};

/// Returns a folder under results/. The same `words` give the same folder, so that repeating a command
/// resumes it.
fs::path default_experiment_folder(const std::string& name, const std::vector<std::string>& words);

}  // namespace pcclab
