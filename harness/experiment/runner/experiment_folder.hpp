// The folder in which an experiment keeps its runs, locked against other processes.
#pragma once

#include <string>
#include <vector>

#include "system/descriptor.hpp"
#include "system/files.hpp"

namespace pcclab {

/// Where an experiment's folder goes.
struct ExperimentPlace {
    /// The command, such as "sweep".
    std::string kind;
    /// The folder that the user has named, if any.
    fs::path out;
    /// Without `out`, the folder is under results/, and is named by `name` and a hash of `identity`. The same
    /// command thus finds its folder again and resumes, and another does not replace its result.
    std::string name;
    std::vector<std::string> identity;
};

class ExperimentFolder {
public:
    /// Opens or makes the folder of a sweep, a tuning or a search, whose runs stay. If `out` holds anything
    /// else, or another process is using it, this throws InputError. A default folder then takes the next
    /// free name.
    static ExperimentFolder open(const ExperimentPlace& place);

    /// Opens or makes a folder for runs that are needed only until the result has been written. It is called
    /// OUT.unfinished, so that the user sees what an interrupt has left. If another process is using that
    /// one, it is OUT.unfinished-2, and so on.
    static ExperimentFolder open_temporary(const ExperimentPlace& place);

    /// The path is absolute.
    const fs::path& path() const { return path_; }
    const std::string& kind() const { return kind_; }
    /// Whether the folder already held runs when it was opened.
    bool is_resumed() const { return is_resumed_; }

    /// Removes the folder with all that is in it, if it can.
    void remove();

private:
    ExperimentFolder(const fs::path& folder, std::string kind, FileDescriptor lock);
    /// Opens `first`, or else FIRST-2 and so on. With `left_first`, a folder that exists comes before a new
    /// one.
    static ExperimentFolder open_first_free(const std::string& first, const std::string& kind,
                                            bool left_first);

    fs::path path_;
    std::string kind_;
    FileDescriptor lock_;
    bool is_resumed_;
};

}  // namespace pcclab
