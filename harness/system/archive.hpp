// Unpacks tar and zip archives with libarchive.
#pragma once

#include <functional>
#include <map>

#include "system/files.hpp"

namespace pcclab {

/// Writes each file of the archive to a path from `new_place`, and returns those by the files' names. A name
/// in the archive never decides where anything is written. Returns nothing if the file is not an archive,
/// and throws InputError if it is damaged or too large.
std::map<fs::path, fs::path> unpack_archive(const fs::path& path, const std::function<fs::path()>& new_place);

}  // namespace pcclab
