#include "system/checksum_list.hpp"

#include "support/text.hpp"
#include "system/sha256.hpp"

namespace pcclab {
namespace {

constexpr std::size_t checksum_digits = 64;
constexpr std::string_view before_name = "  ";

}  // namespace

ChecksumList::ChecksumList(fs::path list) : list_(std::move(list)) {
    if (std::error_code unreadable; !fs::is_regular_file(list_, unreadable)) return;
    for (const std::string& line : split(read_file(list_), '\n')) {
        if (line.find(before_name) == checksum_digits) {
            checksums_[line.substr(checksum_digits + before_name.size())].insert(
                line.substr(0, checksum_digits));
        } else if (line.starts_with("# ")) {
            remarks_.insert(line);
        } else {
            checksums_.try_emplace(line);
        }
    }
}

std::string ChecksumList::line_for(const fs::path& name, std::string checksum) {
    return checksum.append(before_name).append(name) + '\n';
}

FileState ChecksumList::state_of(const fs::path& name) const {
    const auto listed = checksums_.find(name);
    if (listed == checksums_.end()) return FileState::unlisted;
    const fs::path file = list_.parent_path() / name;
    if (!fs::is_regular_file(fs::symlink_status(file))) return FileState::changed;
    const bool is_same = listed->second.empty() ? !is_changed_since(file, list_)
                                                : listed->second.contains(sha256_of_file(file));
    return is_same ? FileState::as_written : FileState::changed;
}

bool is_changed_since(const fs::path& file, const fs::path& reference) {
    // Copying a folder gives its files new times, a little apart and in any order.
    return fs::last_write_time(file) > fs::last_write_time(reference) + 2s;
}

std::string read_output(const fs::path& file) {
    return read_file(file, 1_B * INT64_MAX);
}

}  // namespace pcclab
