// Finds the source files and include folders of a user's firmware.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// A reaction point runs the sender's algorithm, and a notification point answers its probes.
enum class FirmwareRole : std::uint8_t { reaction_point, notification_point };

/// What to give the compiler. The paths are absolute.
struct SourceTree {
    std::string describe() const;

    FirmwareRole role = FirmwareRole::reaction_point;
    std::vector<fs::path> sources;
    std::vector<fs::path> includes;
    /// Maps each header to the name by which it was first included.
    std::map<fs::path, std::string> headers;
    /// These are not compiled, because each is another version of a file that is.
    std::vector<fs::path> left_out;
};

/// `path` is one .c file, or a folder whose device code for `role` is all compiled. The include folders are
/// `includes`, then those in which a header that the code asks for turns up: inside the tree, or where a DOCA
/// project keeps shared headers above it. Throws InputError unless exactly one file defines the entry point.
/// With no `role`, a tree that has both is a reaction point.
SourceTree find_sources(const fs::path& path, std::span<const fs::path> includes,
                        std::optional<FirmwareRole> role = {});

}  // namespace pcclab
