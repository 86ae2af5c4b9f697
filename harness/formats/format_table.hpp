// The table of the file formats that pcclab reads, and how a file's format is recognised.
#pragma once

#include "formats/file_format.hpp"
#include "support/error.hpp"

namespace pcclab {

/// Returns every format. row_named() in support/named.hpp finds one by its name.
std::span<const FileFormat> file_formats();

/// Recognises a file by its content. Its name counts only for source code, and for a file that is too broken
/// to tell. A folder with no C file and no result in it has the format of its first trace. Returns
/// `unknown_format` if nothing matches, and throws InputError if the file cannot be read.
const FileFormat& detect_format(const fs::path& path);

/// Returns the format that a user has named. Throws InputError if there is none, or it is not `wanted`.
const FileFormat& format_named(std::string_view name, const Origin& origin,
                               bool (FileFormat::*wanted)() const = nullptr);

/// Lists, for a message, the titles of the formats that `wanted` accepts: "a, b or c".
std::string format_titles(bool (*wanted)(const FileFormat&));

/// Returns a file, the files of a folder or an archive, or those that match a pattern with *, ? or {rank}.
/// They are in the order of the numbers in their names.
std::vector<fs::path> files_named(const fs::path& name);

/// This stands for a file that matches no row of the table.
extern const FileFormat unknown_format;

}  // namespace pcclab
