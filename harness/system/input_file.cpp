#include "system/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "support/error.hpp"
#include "system/archive.hpp"
#include "system/descriptor.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

/// A pipe can be read only once, so its copy must last as long as the process.
struct InputCopies {
    fs::path new_place() {
        if (!folder) folder.emplace();
        return folder->path() / std::to_string(made++);
    }

    std::recursive_mutex mutex;
    std::optional<TemporaryFolder> folder;
    std::size_t made = 0;
    /// Pipes are known by their device and inode, since one may have several names.
    std::map<std::pair<dev_t, ino_t>, fs::path> pipes;
    /// The key is ARCHIVE/NAME.
    std::map<fs::path, fs::path> members;
    /// Each archive has the time of change at which it was unpacked, and its members.
    std::map<fs::path, std::pair<fs::file_time_type, std::vector<fs::path>>> archives;
};

InputCopies& input_copies() {
    static InputCopies copies;
    return copies;
}

void copy_pipe(const fs::path& path, const fs::path& place, Bytes limit) {
    // Standard input may be a socket, as under ssh, and a socket cannot be opened by name.
    const FileDescriptor pipe{path == standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    std::ofstream copy{place, std::ios::binary};
    std::array<char, 1 << 16> block;
    std::uintmax_t size = 0;
    for (ssize_t count = 0; copy && (count = read(pipe.get(), block.data(), block.size())) != 0;) {
        if (count < 0)
            throw InputError({path}, fmt::format("cannot read it: {}", std::strerror(errno)),
                             "check the path");
        check_file_size(path, size += static_cast<std::uintmax_t>(count), limit);
        copy.write(block.data(), count);
    }
    if (!copy.flush())
        throw InputError({path}, "there is no room for a copy of it", "set TMPDIR to a larger folder");
}

}  // namespace

bool is_pipe(const fs::path& path) {
    std::error_code unreadable;
    return path == standard_input || fs::is_fifo(path, unreadable);
}

bool is_input_file(const fs::path& path) {
    if (std::error_code unreadable; fs::is_regular_file(path, unreadable) || is_pipe(path)) return true;
    const std::scoped_lock lock{input_copies().mutex};
    return input_copies().members.contains(path);
}

fs::path stored_at(const fs::path& path, Bytes limit) {
    InputCopies& copies = input_copies();
    const std::scoped_lock lock{copies.mutex};
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        const auto member = copies.members.find(path);
        return member == copies.members.end() ? path : member->second;
    }
    if (!is_pipe(path)) return path;
    fs::path& place = copies.pipes[{status.st_dev, status.st_ino}];
    if (place.empty()) {
        const fs::path copy = copies.new_place();
        copy_pipe(path, copy, std::min(limit, largest_piped_input));
        place = copy;
    }
    return place;
}

std::optional<std::vector<fs::path>> archive_members(const fs::path& path) {
    if (!is_input_file(path) || starts_like_text(ByteStream{path}.next())) return std::nullopt;
    InputCopies& copies = input_copies();
    const std::scoped_lock lock{copies.mutex};
    const fs::file_time_type changed = fs::last_write_time(stored_at(path, largest_stream));
    if (const auto known = copies.archives.find(path);
        known != copies.archives.end() && known->second.first == changed) {
        return known->second.second;
    }
    const auto unpacked = unpack_archive(path, [&] { return copies.new_place(); });
    if (unpacked.empty()) return std::nullopt;
    std::vector<fs::path> members;
    for (const auto& [name, place] : unpacked) copies.members[members.emplace_back(path / name)] = place;
    copies.archives[path] = {changed, members};
    return members;
}

}  // namespace pcclab
