// The one rule for every file that a user asks for: it appears whole or not at all, and it replaces only an
// empty file, or one that pcclab wrote and nobody has changed. A device or a pipe is simply written to.
// Failures are InputErrors.
#pragma once

#include "system/files.hpp"

namespace pcclab {

/// Staging folders start with this, beside the place that they are for.
inline constexpr std::string_view staging_name = ".pcclab-partial-";

/// Throws unless write_output() could write there. It lets a command refuse before it does any work. An empty
/// path asks for no file, and passes.
void check_output(const fs::path& path);
void write_output(const fs::path& path, std::string_view content);
/// For the output of long work: if the rule forbids `path`, this writes NAME-2.EXT or the like. Returns the
/// path that it wrote.
fs::path write_output_or_beside(const fs::path& path, std::string_view content);

/// Whether the rule lets the file be replaced, as it does if there is none.
bool may_replace(const fs::path& path);
/// Writes an output for a caller that knows the present file to be pcclab's own.
void replace_output(const fs::path& path, std::string_view content);

/// Writes a file for pcclab's own use, so that a reader finds the old content or the new, and never a part.
void replace_file(const fs::path& path, std::string_view content);
void replace_in_parts(const fs::path& path, const PartSource& produce);

/// Makes the folder `first`, or else FIRST-2 and so on, and returns it. No other process gets the same one.
fs::path claim_folder(const fs::path& first);

}  // namespace pcclab
