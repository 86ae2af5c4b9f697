// Writes folders and files so that a crash never leaves half of one.
#pragma once

#include <string>

#include "system/files.hpp"

namespace pcclab {

/// A result folder that appears whole or not at all. It is written beside its place, then moved there in one
/// step.
class StagedFolder {
public:
    /// Throws InputError unless `target` can be written, and is absent, empty, or a result with nothing added
    /// to it.
    static void check(const fs::path& target);

    /// Without a `target`, the folder goes under results/ in the working folder, with a name of its own made
    /// from `name`.
    StagedFolder(fs::path target, const std::string& name);

    const fs::path& path() const { return staging_.path(); }
    const fs::path& target() const { return target_; }
    /// Returns the absolute path that the folder, or `name` in it, has after `commit`.
    std::string final_path(const fs::path& name = {}) const;
    void write(const fs::path& name, std::string_view content) const { write_file(path() / name, content); }
    void commit();

private:
    fs::path target_;
    TemporaryFolder staging_;
};

/// Writes a file so that a reader finds the old content or the new, and never a part.
void replace_file(const fs::path& path, std::string_view content);

/// Returns the text in a form that is safe as one part of a path.
std::string folder_name(std::string_view text);

}  // namespace pcclab
