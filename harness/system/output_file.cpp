#include "system/output_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "support/error.hpp"
#include "system/checksum_list.hpp"
#include "system/places.hpp"
#include "system/sha256.hpp"

namespace pcclab {
namespace {

constexpr std::string_view choose_another_place = "choose a place that you can write to and that has room";

/// Standard output may be a regular file too, which the shell has opened and must not be replaced.
bool is_stream(const fs::path& path) {
    std::error_code absent;
    return fs::is_other(path, absent) || path == "/dev/stdout" || path == "/dev/stderr" ||
           path.parent_path() == "/dev/fd";
}

/// Several processes may append at once, since a short text is one write.
void append_to(const fs::path& path, std::string_view text) {
    std::ofstream file{path, std::ios::app | std::ios::binary};
    if (!file.write(text.data(), std::ssize(text)).flush())
        throw InputError({path}, fmt::format("cannot write the file: {}", std::strerror(errno)),
                         choose_another_place);
}

bool holds_exactly(const fs::path& path, std::string_view content) {
    std::error_code absent;
    return fs::file_size(path, absent) == content.size() && read_output(path) == content;
}

bool names_folder(const fs::path& path) {
    return !path.has_filename() || fs::is_directory(path);
}

[[noreturn]] void refuse_to_replace(const fs::path& path) {
    if (names_folder(path)) throw InputError({path}, "this is a folder", "name a file");
    throw InputError({path}, "this file exists, and is not as pcclab wrote it",
                     "name another file, or remove this one");
}

/// Writes the content beside `path`, calls `before_renaming`, and then moves it into place.
template <class Step>
void stage_file(const fs::path& path, const PartSource& produce, Step before_renaming) {
    if (is_stream(path)) throw InputError({path}, "this is a device or a pipe", "name a file");
    // A link stays, and what it points to is replaced.
    const fs::path place = real_place(path);
    std::error_code ignored;
    fs::create_directories(place.parent_path(), ignored);
    const TemporaryFolder staging{place.parent_path() / staging_name};
    const fs::path staged = staging.path() / "file";
    std::ofstream file{staged, std::ios::binary};
    produce([&](std::string_view part) { file.write(part.data(), std::ssize(part)); });
    file.close();
    if (!file)
        throw InputError({path}, fmt::format("cannot write the file: {}", std::strerror(errno)),
                         choose_another_place);
    if (fs::exists(place)) fs::permissions(staged, fs::status(place).permissions(), ignored);
    before_renaming(place);
    fs::rename(staged, place);
}

}  // namespace

bool may_replace(const fs::path& path) {
    if (is_stream(path)) return true;
    if (names_folder(path)) return false;
    if (!fs::exists(path)) return true;
    const fs::path place = real_place(path);
    return fs::is_empty(place) || ChecksumList{place.parent_path() / output_list_name}.state_of(
                                      place.filename()) == FileState::as_written;
}

void check_output(const fs::path& path) {
    if (path.empty() || is_stream(path)) return;
    if (!may_replace(path)) refuse_to_replace(path);
    // Folders that are missing are left to the write, since one may be a result that is yet to appear.
    fs::path folder = real_place(path).parent_path();
    while (!fs::exists(folder)) folder = folder.parent_path();
    const TemporaryFolder write_test{folder / staging_name};
}

void replace_output(const fs::path& path, std::string_view content) {
    if (is_stream(path)) return append_to(path, content);
    const auto produce = [&](const PartSink& sink) { sink(content); };
    stage_file(path, produce, [&](const fs::path& place) {
        append_to(place.parent_path() / output_list_name,
                  ChecksumList::line_for(place.filename(), sha256_of(content)));
    });
}

void write_output(const fs::path& path, std::string_view content) {
    if (!may_replace(path) && !holds_exactly(path, content)) refuse_to_replace(path);
    replace_output(path, content);
}

fs::path write_output_or_beside(const fs::path& path, std::string_view content) {
    for (int copy = 1;; ++copy) {
        fs::path place =
            numbered_place(path.parent_path() / path.stem(), copy).concat(path.extension().string());
        // A file beside it is never replaced, since the user has not asked for that name.
        if ((copy == 1 ? may_replace(place) : !fs::exists(place)) || holds_exactly(place, content)) {
            replace_output(place, content);
            return place;
        }
    }
}

void replace_file(const fs::path& path, std::string_view content) {
    replace_in_parts(path, [&](const PartSink& sink) { sink(content); });
}

void replace_in_parts(const fs::path& path, const PartSource& produce) {
    stage_file(path, produce, [](const fs::path& /*place*/) {});
}

fs::path claim_folder(const fs::path& first) {
    std::error_code error;
    fs::create_directories(first.parent_path(), error);
    for (int copy = 1;; ++copy) {
        fs::path folder = numbered_place(first, copy);
        if (fs::create_directory(folder, error)) return folder;
        if (error && error != std::errc::file_exists)
            throw InputError({folder}, "cannot make this folder: " + error.message(), choose_another_place);
    }
}

}  // namespace pcclab
