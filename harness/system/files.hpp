// Reading and writing whole files. A failure is an InputError that names the file.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "units/units.hpp"

namespace pcclab {

namespace fs = std::filesystem;

inline constexpr Bytes largest_input = 256_MiB;

std::string read_file(const fs::path& path, Bytes limit = largest_input);
/// Unzips and decodes the file, as TextStream does.
std::string read_text(const fs::path& path, Bytes limit = largest_input);
/// Makes the file's folder first, if that is missing.
void write_file(const fs::path& path, std::string_view content);

/// These two are for a file that is too large to hold twice. `produce` gives each part to the sink.
using PartSink = std::function<void(std::string_view)>;
using PartSource = std::function<void(const PartSink&)>;
void read_in_parts(const fs::path& path, const PartSink& sink);
void write_in_parts(const fs::path& path, const PartSource& produce);

/// A new, empty folder, which is removed with all that is in it unless it has been moved away.
class TemporaryFolder {
public:
    /// Makes the folder in the system's temporary directory.
    TemporaryFolder();
    /// Makes a folder whose path is `prefix` and some random letters.
    explicit TemporaryFolder(const fs::path& prefix);
    TemporaryFolder(TemporaryFolder&&) = delete;
    ~TemporaryFolder();

    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace pcclab
