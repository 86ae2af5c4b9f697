#include "results/staged_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// This file lists what pcclab wrote, so that it never removes anything else.
constexpr std::string_view manifest_name = ".pcclab-files";

std::set<std::string> files_in(const fs::path& folder) {
    std::set<std::string> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
        if (entry.is_symlink() || !entry.is_directory()) {
            names.insert(entry.path().lexically_relative(folder));
        }
    }
    names.erase(std::string{manifest_name});
    return names;
}

void check_replaceable(const fs::path& target) {
    constexpr std::string_view cure = "give --out a new folder, or move this one away";
    if (!fs::exists(target) || (fs::is_directory(target) && fs::is_empty(target))) return;
    if (!fs::is_directory(target) || !fs::exists(target / manifest_name)) {
        throw InputError({target}, "this exists and is not a pcclab result", cure);
    }
    std::set<std::string> added = files_in(target);
    for (const std::string& name : split(read_file(target / manifest_name), '\n')) added.erase(name);
    if (!added.empty()) {
        throw InputError(
            {target},
            fmt::format("this result holds {}, which pcclab did not write", in_quotes(*added.begin())), cure);
    }
}

/// Returns the path with links followed, and with no trailing slash or dot.
fs::path real_place(const fs::path& target) {
    const fs::path place = fs::weakly_canonical(fs::absolute(target));
    return place.has_filename() ? place : place.parent_path();
}

fs::path staging_prefix(const fs::path& target) {
    std::error_code shows_later;
    fs::create_directories(real_place(target).parent_path(), shows_later);
    return real_place(target).parent_path() / ".pcclab-partial-";
}

fs::path unused_place(const std::string& name) {
    fs::path place = fs::path{"results"} / folder_name(name);
    for (int copy = 2; fs::exists(place); ++copy) {
        place.replace_filename(fmt::format("{}-{}", folder_name(name), copy));
    }
    return place;
}

}  // namespace

void replace_file(const fs::path& path, std::string_view content) {
    const TemporaryFolder staging{fs::absolute(path).parent_path() / ".pcclab-partial-"};
    write_file(staging.path() / "file", content);
    fs::rename(staging.path() / "file", path);
}

std::string folder_name(std::string_view text) {
    constexpr std::size_t longest = 80;
    std::string name{text.substr(0, longest)};
    for (char& c : name) {
        if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_') c = '-';
    }
    return name.empty() ? "run" : name;
}

void StagedFolder::check(const fs::path& target) {
    if (!target.empty()) check_replaceable(target);
    const TemporaryFolder trial{staging_prefix(target.empty() ? unused_place("") : target)};
}

StagedFolder::StagedFolder(fs::path target, const std::string& name)
    : target_(target.empty() ? unused_place(name) : std::move(target)), staging_(staging_prefix(target_)) {
    // A temporary folder is private, and a result should be like any other folder.
    const mode_t mask = umask(0);
    umask(mask);
    fs::permissions(path(), static_cast<fs::perms>(0777 & ~mask));
}

std::string StagedFolder::final_path(const fs::path& name) const {
    return fs::absolute(name.empty() ? target_ : target_ / name).lexically_normal();
}

void StagedFolder::commit() {
    const std::set<std::string> names = files_in(path());
    write(manifest_name, join({names.begin(), names.end()}, "\n") + '\n');
    const fs::path place = real_place(target_);
    check_replaceable(place);
    // The old result takes the staging folder's place, and is removed with it.
    if (renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, place.c_str(), RENAME_EXCHANGE) == 0) return;

    const TemporaryFolder old{staging_prefix(target_)};
    if (fs::exists(place)) fs::rename(place, old.path());
    fs::rename(path(), place);
}

}  // namespace pcclab
