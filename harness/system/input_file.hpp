// Makes pipes and the members of archives read like files. Recognising a format and then reading it takes
// several passes, so each is copied once to a private folder. Callers and messages keep the user's name.
#pragma once

#include <optional>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

inline constexpr std::string_view standard_input = "/dev/stdin";
inline constexpr Bytes largest_piped_input = 1024_MiB;

/// Whether the path names a pipe or standard input, whose name says nothing of its content or its folder.
bool is_pipe(const fs::path& path);

/// Whether the path can be read as a file: it is one, or a pipe, or a member that archive_members() listed.
bool is_input_file(const fs::path& path);

/// Returns where the path's bytes are, to be opened as often as needed. Throws InputError if a pipe has more
/// than `limit`.
fs::path stored_at(const fs::path& path, Bytes limit);

/// Unpacks a tar or zip archive, and returns its files as ARCHIVE/NAME. Returns nothing for any other file,
/// and throws InputError for a damaged archive.
std::optional<std::vector<fs::path>> archive_members(const fs::path& path);

}  // namespace pcclab
