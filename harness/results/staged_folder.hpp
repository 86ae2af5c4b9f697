// Writes a result folder so that a crash never leaves half of one, and nothing that matters is replaced.
#pragma once

#include <optional>
#include <string>

#include "system/files.hpp"

namespace pcclab {

enum class Completion : std::uint8_t { finished, interrupted };

constexpr Completion interrupted_if(bool condition) {
    return condition ? Completion::interrupted : Completion::finished;
}

/// A result folder that appears whole or not at all. It is written beside its place, then moved there in one
/// step. It replaces only an empty folder, or a result whose files are all as pcclab wrote them, and an
/// interrupted result never replaces a finished one. Otherwise it takes a new name beside the one asked for.
/// Checkpoints are a cache, and count for none of this.
class StagedFolder {
public:
    /// Throws InputError unless a finished result could be written to `target`. It lets a command refuse
    /// before it does any work.
    static void check(const fs::path& target);
    /// Returns what to tell the user if a result that was `asked` for is `saved` somewhere else.
    static std::optional<std::string> why_moved(const fs::path& asked, const fs::path& saved);

    /// Returns whether the folder is the result of a run that was interrupted or killed.
    static bool is_unfinished(const fs::path& folder);
    /// Removes such a result, unless somebody has changed it or added to it.
    static void remove_unfinished(const fs::path& folder);

    /// Without a `target`, the folder goes under results/ in the working folder, with a name of its own made
    /// from `name`.
    StagedFolder(const fs::path& target, const std::string& name,
                 Completion completion = Completion::finished);
    StagedFolder(StagedFolder&&) = delete;
    ~StagedFolder();

    const fs::path& path() const { return staging_.path(); }
    const fs::path& target() const { return target_; }
    /// Returns the absolute path that the folder, or `name` in it, has after `commit`.
    std::string final_path(const fs::path& name = {}) const;
    void write(const fs::path& name, std::string_view content) const;
    void commit();

private:
    void claim_beside();
    void claim(const fs::path& first);

    Completion completion_;
    fs::path target_;
    TemporaryFolder staging_;
    /// The target is an empty folder that this object made, to keep the name from other processes.
    bool holds_claim_ = false;
};

/// Returns the text in a form that is safe as one part of a path.
std::string folder_name(std::string_view text);

}  // namespace pcclab
