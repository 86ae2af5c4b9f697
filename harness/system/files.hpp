// Each function throws InputError, naming the file, when the system refuses.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "units/units.hpp"

namespace pcclab {

namespace fs = std::filesystem;

inline constexpr Bytes largest_input = 256_MiB;

std::string read_file(const fs::path& path, Bytes limit = largest_input);
/// As a TextStream gives it.
std::string read_text(const fs::path& path, Bytes limit = largest_input);
/// Makes the folders above it too.
void write_file(const fs::path& path, std::string_view content);

/// A new, empty folder, which is removed with all that is in it unless it has been moved away.
class TemporaryFolder {
public:
    /// In the system's place for such things.
    TemporaryFolder();
    /// Named `prefix` and some random letters.
    explicit TemporaryFolder(const fs::path& prefix);
    TemporaryFolder(TemporaryFolder&&) = delete;
    ~TemporaryFolder();

    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace pcclab
