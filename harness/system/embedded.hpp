// Files that the build compiles into the program: the firmware kit, built-in firmware, ready cases and the
// report page.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace pcclab {

struct EmbeddedFile {
    /// The name is the file's path in the source tree.
    std::string_view name;
    std::string_view content;
};

std::span<const EmbeddedFile> embedded_files();
std::optional<std::string_view> find_embedded(std::string_view name);
/// Writes the files whose names start with `prefix` under `folder`. Each keeps its whole path.
void unpack_embedded(std::string_view prefix, const std::filesystem::path& folder);

}  // namespace pcclab
