#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// The sender's algorithm, or the program that answers its probes.
enum class Role : std::uint8_t { reaction_point, notification_point };

/// What to give the compiler. The paths are absolute.
struct SourceTree {
    std::string describe() const;

    Role role = Role::reaction_point;
    std::vector<fs::path> sources;
    std::vector<fs::path> includes;
    /// Each with the name that it was first included by.
    std::map<fs::path, std::string> headers;
    /// Other versions of a file that is compiled.
    std::vector<fs::path> left_out;
};

/// `path` is one .c file, or a folder whose device code for `role` is all compiled. The include folders are
/// `includes`, then those in which a header that the code asks for turns up: inside the tree, or where a DOCA
/// project keeps shared headers above it. Throws InputError unless exactly one file defines the entry point.
/// With no `role`, a tree that has both is a reaction point.
SourceTree find_sources(const fs::path& path, std::span<const fs::path> includes,
                        std::optional<Role> role = {});

}  // namespace pcclab
