#include "results/staged_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <set>

#include "results/checkpoint_files.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "system/checksum_list.hpp"
#include "system/output_file.hpp"
#include "system/places.hpp"
#include "system/sha256.hpp"

namespace pcclab {
namespace {

constexpr const char* interrupted_remark = "# interrupted";

std::set<fs::path> files_in(const fs::path& folder) {
    std::set<fs::path> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
        const fs::path name = entry.path().filename();
        if ((entry.is_symlink() || !entry.is_directory()) && name != result_list_name &&
            name != output_list_name && !is_checkpoint_name(entry.path().lexically_relative(folder)))
            names.insert(entry.path().lexically_relative(folder));
    }
    return names;
}

/// Returns what tells one result at a place from the next, or nothing if there is none.
std::string checksums_at(const fs::path& target) {
    return fs::exists(target / result_list_name) ? read_file(target / result_list_name) : "";
}

/// What each place held when this process last checked or wrote it. A user who names a place means to replace
/// that result, and not one that another command saves there meanwhile.
class PlacesSeen {
public:
    void note(const fs::path& target, std::string list) {
        const std::scoped_lock lock{mutex_};
        lists_[real_place(target)] = std::move(list);
    }

    bool has_changed(const fs::path& target) {
        const std::scoped_lock lock{mutex_};
        const auto seen = lists_.find(real_place(target));
        return seen != lists_.end() && seen->second != checksums_at(target);
    }

private:
    std::mutex mutex_;
    std::map<fs::path, std::string> lists_;
};

PlacesSeen& places_seen() {
    static PlacesSeen places;
    return places;
}

/// Returns why a result may not take the target's place, or nothing if it may.
std::optional<std::string> obstacle_at(const fs::path& target, Completion completion) {
    if (!fs::exists(target) || (fs::is_directory(target) && fs::is_empty(target))) return std::nullopt;
    if (!fs::is_directory(target) || !fs::exists(target / result_list_name))
        return "this exists and is not a pcclab result";
    const ChecksumList list{target / result_list_name};
    for (const fs::path& name : files_in(target)) {
        const FileState state = list.state_of(name);
        if (state == FileState::unlisted)
            return fmt::format("this result holds {}, which pcclab did not write with it",
                               in_quotes(name.string()));
        // `pcclab report` may have written the page again.
        if (state == FileState::changed && !may_replace(target / name))
            return fmt::format("this result's {} has been changed", in_quotes(name.string()));
    }
    if (completion == Completion::interrupted && !list.has_remark(interrupted_remark))
        return "this result is finished, and an interrupted one does not replace it";
    if (places_seen().has_changed(target)) return "another command has saved its result here meanwhile";
    return std::nullopt;
}

/// Does the same, where a folder that cannot be read must not cost the result.
std::optional<std::string> obstacle_or_error_at(const fs::path& target, Completion completion) {
    try {
        return obstacle_at(target, completion);
    } catch (const std::runtime_error&) {
        return "this folder cannot be read";
    }
}

fs::path staging_prefix(const fs::path& target) {
    std::error_code shows_later;
    fs::create_directories(real_place(target).parent_path(), shows_later);
    return real_place(target).parent_path() / staging_name;
}

fs::path default_place(const std::string& name) {
    return fs::path{"results"} / folder_name(name);
}

}  // namespace

std::string folder_name(std::string_view text) {
    constexpr std::size_t longest = 80;
    std::string name{text.substr(0, longest)};
    for (char& c : name) {
        if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_') c = '-';
    }
    return name.empty() ? "run" : name;
}

void StagedFolder::check(const fs::path& target) {
    if (!target.empty()) places_seen().note(target, checksums_at(target));
    if (const auto obstacle = target.empty() ? std::nullopt : obstacle_at(target, Completion::finished))
        throw InputError({target}, *obstacle, "give --out a new folder, or move this one away");
    const TemporaryFolder write_test{staging_prefix(target.empty() ? default_place("") : target)};
}

std::optional<std::string> StagedFolder::why_moved(const fs::path& asked, const fs::path& saved) {
    if (asked.empty() || real_place(asked) == real_place(saved)) return std::nullopt;
    const bool is_beside = real_place(asked).parent_path() == real_place(saved).parent_path();
    const Completion completion = interrupted_if(is_unfinished(saved));
    const auto obstacle = is_beside ? obstacle_or_error_at(asked, completion) : std::nullopt;
    return fmt::format("{}: {}; the new result is saved in {}", asked.string(),
                       obstacle.value_or("the result could not be written here"), saved.string());
}

bool StagedFolder::is_unfinished(const fs::path& folder) {
    return !folder.empty() && ChecksumList{folder / result_list_name}.has_remark(interrupted_remark);
}

void StagedFolder::remove_unfinished(const fs::path& folder) {
    if (std::error_code stays; is_unfinished(folder) && !obstacle_or_error_at(folder, Completion::finished))
        fs::remove_all(folder, stays);
}

StagedFolder::StagedFolder(const fs::path& target, const std::string& name, Completion completion)
    : completion_(completion),
      target_(target.empty() ? default_place(name) : target),
      staging_(staging_prefix(target_)) {
    // A temporary folder is private, and a result should be like any other folder.
    const mode_t mask = umask(0);
    umask(mask);
    fs::permissions(path(), static_cast<fs::perms>(0777 & ~mask));
    // The place is settled first, because the result's own files name it.
    if (target.empty()) {
        claim(target_);
    } else if (obstacle_or_error_at(target_, completion_)) {
        claim_beside();
    }
}

StagedFolder::~StagedFolder() {
    if (std::error_code not_empty; holds_claim_) fs::remove(target_, not_empty);
}

void StagedFolder::claim(const fs::path& first) {
    target_ = claim_folder(first);
    holds_claim_ = true;
}

void StagedFolder::claim_beside() {
    claim(real_place(target_).concat(completion_ == Completion::interrupted ? "-interrupted" : ""));
}

std::string StagedFolder::final_path(const fs::path& name) const {
    return fs::absolute(name.empty() ? target_ : target_ / name).lexically_normal();
}

void StagedFolder::write(const fs::path& name, std::string_view content) const {
    write_file(path() / name, content);
}

void StagedFolder::commit() {
    std::string list = completion_ == Completion::interrupted ? std::string{interrupted_remark} + '\n' : "";
    for (const fs::path& name : files_in(path()))
        list += ChecksumList::line_for(name, sha256_of_file(path() / name));
    write(result_list_name, list);

    const fs::path place = real_place(target_);
    // Renaming succeeds where there is nothing, or an empty folder.
    bool is_moved = std::rename(path().c_str(), place.c_str()) == 0;
    // The place is judged again, since another command may have filled it.
    const bool may_exchange = !is_moved && !holds_claim_ && !obstacle_or_error_at(place, completion_);
    if (may_exchange) {
        // The old result takes the staging folder's place, and is removed with it.
        is_moved = renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, place.c_str(), RENAME_EXCHANGE) == 0;
    }
    if (may_exchange && !is_moved) {
        // Network file systems cannot exchange two folders.
        const TemporaryFolder old{staging_prefix(target_)};
        if (std::rename(place.c_str(), old.path().c_str()) == 0) {
            is_moved = std::rename(path().c_str(), place.c_str()) == 0;
            if (!is_moved) std::rename(old.path().c_str(), place.c_str());
        }
    }
    if (!is_moved) {
        claim_beside();
        fs::rename(path(), target_);
    }
    if (!holds_claim_) places_seen().note(place, std::move(list));
    holds_claim_ = false;
}

}  // namespace pcclab
