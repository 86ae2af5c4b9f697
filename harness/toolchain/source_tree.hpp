#pragma once

#include <span>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// What to give the compiler. The paths are absolute.
struct SourceTree {
    std::string describe() const;

    std::vector<fs::path> sources;
    std::vector<fs::path> includes;
};

/// `path` is one .c file, or a folder whose device code is all compiled. The include folders are `includes`,
/// then those in which a header that the code asks for turns up: inside the tree, or where a DOCA project
/// keeps shared headers above it. Throws InputError unless exactly one file defines the entry point.
SourceTree find_sources(const fs::path& path, std::span<const fs::path> includes);

}  // namespace pcclab
