// A temporary folder for a test, and the files that tests share.
#pragma once

#include <cctype>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab::test {

/// A temporary folder, in which the real program can be run.
class Workspace {
public:
    struct Output {
        int status;
        std::string out;
        std::string err;
    };

    fs::path path(const fs::path& name = {}) const { return folder_.path() / name; }
    fs::path write(const fs::path& name, std::string_view content) const;
    std::string read(const fs::path& name) const { return read_file(path(name)); }

    /// Runs pcclab in this folder.
    Output pcclab(const std::vector<std::string>& arguments) const;
    /// Runs a shell command, in which "$PCCLAB" is the program.
    Output shell(const std::string& command, const std::vector<std::string>& arguments = {}) const;

private:
    TemporaryFolder folder_;
};

/// Names a test after its parameter, which is a name or a path.
inline constexpr auto name_of_test = [](const auto& info) {
    std::string name = info.param;
    for (char& c : name) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
    return name;
};

fs::path source_path(const fs::path& name);
/// Returns the path of a real file from another project, in a folder beside the checkout. It is empty if the
/// file is not there.
fs::path sample_path(const fs::path& name);

/// Returns the source of firmware whose handler is `handler`, with `context`, `event`, `attr` and `results`
/// in scope and the rate at its maximum. `declarations` come first; the handler starts on line 100.
std::string firmware_source(const std::string& handler, const std::string& declarations = {},
                            const std::string& init = {});

}  // namespace pcclab::test
