// A hidden list of the files that pcclab wrote, with their checksums as sha256sum prints them. It tells
// pcclab's files from those that a user has added or changed, which are never replaced.
#pragma once

#include <map>
#include <set>
#include <string>

#include "system/files.hpp"

namespace pcclab {

/// A result folder lists all of its files under this name.
inline constexpr std::string_view result_list_name = ".pcclab-files";
/// Any other folder lists the single files that were written to it under this name.
inline constexpr std::string_view output_list_name = ".pcclab-outputs";

enum class FileState : std::uint8_t { unlisted, as_written, changed };

class ChecksumList {
public:
    /// A list that does not exist is empty.
    explicit ChecksumList(fs::path list);

    /// Returns the list's line for a file. `name` counts from the list's folder.
    static std::string line_for(const fs::path& name, std::string checksum);

    /// The file must exist.
    FileState state_of(const fs::path& name) const;
    /// Whether the list has this line, which starts with "#".
    bool has_remark(const std::string& line) const { return remarks_.contains(line); }

private:
    fs::path list_;
    /// A name has a checksum for each time that it was written, or none in a list of format 1.
    std::map<std::string, std::set<std::string>> checksums_;
    std::set<std::string> remarks_;
};

/// Whether `file` was changed after `reference`, which was the last of a set of files to be written. This
/// judges the files of format 1, which have no checksums.
bool is_changed_since(const fs::path& file, const fs::path& reference);

/// Reads a file that pcclab wrote, which may be larger than any input.
std::string read_output(const fs::path& file);

}  // namespace pcclab
