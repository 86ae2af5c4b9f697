#include "system/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <array>
#include <fstream>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "system/input_file.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

/// Takes its bytes from a ByteStream, so that zlib undoes any gzip and verifies the checksum.
class ArchiveReader {
public:
    explicit ArchiveReader(const fs::path& path)
        : bytes_(path), packed_size_(fs::file_size(stored_at(path, largest_stream))) {
        archive_read_support_format_tar(archive_.get());
        archive_read_support_format_zip_streamable(archive_.get());
        archive_read_support_filter_bzip2(archive_.get());
        archive_read_support_filter_xz(archive_.get());
        archive_read_support_filter_zstd(archive_.get());
    }

    /// Returns whether the file is an archive.
    bool open() {
        const int status = archive_read_open(archive_.get(), this, nullptr, next_block, nullptr);
        if (stream_error_) throw InputError{*stream_error_};
        return status == ARCHIVE_OK;
    }

    /// Returns null after the last entry.
    archive_entry* next_entry() {
        archive_entry* entry = nullptr;
        const int status = archive_read_next_header(archive_.get(), &entry);
        if (status == ARCHIVE_EOF) {
            // Gzip's checksum comes after the archive's own end.
            while (!bytes_.next().empty()) {
            }
            return nullptr;
        }
        if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY || archive_entry_pathname(entry) == nullptr)
            fail();
        return entry;
    }

    void copy_entry(const fs::path& place) {
        std::ofstream copy{place, std::ios::binary};
        std::array<char, 1 << 16> block;
        for (la_ssize_t count = 0;
             copy && (count = archive_read_data(archive_.get(), block.data(), block.size())) != 0;) {
            if (count < 0) fail();
            unpacked_size_ += static_cast<std::uintmax_t>(count);
            check_unzipped_size(bytes_.path(), unpacked_size_, packed_size_, largest_stream);
            copy.write(block.data(), count);
        }
        if (!copy.flush())
            throw InputError({bytes_.path()}, "there is no room to unpack it",
                             "set TMPDIR to a larger folder");
    }

private:
    static la_ssize_t next_block(archive* /*unused*/, void* self, const void** start) {
        auto& reader = *static_cast<ArchiveReader*>(self);
        try {
            const std::string_view block = reader.bytes_.next();
            *start = block.data();
            return std::ssize(block);
        } catch (const InputError& error) {
            // An exception must not pass through the library's C.
            reader.stream_error_ = error;
            return ARCHIVE_FATAL;
        }
    }

    [[noreturn]] void fail() const {
        if (stream_error_) throw InputError{*stream_error_};
        const char* reason = archive_error_string(archive_.get());
        throw InputError(
            {bytes_.path()},
            fmt::format("cannot unpack the archive: {}", reason != nullptr ? reason : "it is damaged"),
            "copy or pack it again");
    }

    ByteStream bytes_;
    std::uintmax_t packed_size_;
    std::uintmax_t unpacked_size_ = 0;
    std::optional<InputError> stream_error_;
    std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

fs::path member_name(const fs::path& written) {
    return written.lexically_normal().relative_path();
}

}  // namespace

std::map<fs::path, fs::path> unpack_archive(const fs::path& path,
                                            const std::function<fs::path()>& new_place) {
    constexpr std::size_t most_entries = 100'000;
    std::map<fs::path, fs::path> places;
    std::vector<std::pair<fs::path, fs::path>> links;
    ArchiveReader reader{path};
    if (!reader.open()) return places;
    std::size_t entries = 0;
    while (archive_entry* entry = reader.next_entry()) {
        if (++entries > most_entries) {
            throw InputError({path}, fmt::format("the archive has over {} entries", most_entries),
                             "pack one capture's files alone");
        }
        const fs::path name = member_name(archive_entry_pathname(entry));
        if (const char* hard = archive_entry_hardlink(entry)) {
            links.emplace_back(name, member_name(hard));
        } else if (const char* symbolic = archive_entry_symlink(entry)) {
            links.emplace_back(name, (name.parent_path() / symbolic).lexically_normal());
        } else if (archive_entry_filetype(entry) == AE_IFREG) {
            reader.copy_entry(places[name] = new_place());
        }
    }
    for (const auto& [name, target] : links) {
        const auto found = places.find(target);
        if (found == places.end()) {
            throw InputError({path / name}, "this links to something that is not a file of the archive",
                             "pack the files themselves, as `tar --dereference` does");
        }
        places[name] = found->second;
    }
    return places;
}

}  // namespace pcclab
