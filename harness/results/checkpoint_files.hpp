// The files of checkpoints, which are a cache: one that does not serve is dropped, and nothing else is lost.
//
// A checkpoint holds the indices and counts on which a run relies for its safety, so one that a stranger has
// made is never read. Each file is signed with a secret of the user's.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "scenario/scenario.hpp"

namespace pcclab {

/// Each part is compressed by itself, and belongs to no process or thread, so any number of them can read it.
struct Checkpoint {
    /// Everything before this time of the scenario's clock has happened, and nothing at or after it.
    Time time{};
    /// The run was taking checkpoints at this interval, or only when it was interrupted.
    Time every = never;
    /// This has what the observers keep.
    std::string common;
    /// There is a part for each device, with a server's software.
    std::vector<std::string> devices;
};

/// A result keeps them in this folder.
inline constexpr std::string_view checkpoints_name = "checkpoints";

using CheckpointFiles = std::map<Time, fs::path>;

/// Returns the files of a folder that are named as checkpoints. The folder need not exist.
CheckpointFiles checkpoints_in(const fs::path& folder);
/// Returns whether this name in a result is that of a checkpoint, or of a part that a killed run left.
bool is_checkpoint_name(const fs::path& name);
/// Gives a folder the same files. They take no more room, where the file system allows.
void link_checkpoints(const CheckpointFiles& files, const fs::path& folder);

/// The file appears whole or not at all. `identity` is run_identity(). Throws InputError.
fs::path write_checkpoint(const fs::path& folder, const std::string& identity, Checkpoint& checkpoint);

/// Returns the checkpoint, or else why the file does not serve.
std::variant<Checkpoint, std::string> read_checkpoint(const fs::path& file, const std::string& identity);

/// Returns the latest checkpoint that serves and is not after `limit`. Later ones, and those that were tried
/// in vain, are taken out of `files`, and `note` is told why of the latter.
std::optional<Checkpoint> latest_checkpoint(CheckpointFiles& files, const std::string& identity, Time limit,
                                            const std::function<void(const std::string&)>& note);

}  // namespace pcclab
