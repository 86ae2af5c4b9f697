// Files read a block at a time, so that memory does not follow their size. Each throws InputError.
#pragma once

#include <memory>

#include "system/files.hpp"

struct gzFile_s;

namespace pcclab {

inline constexpr Bytes largest_stream = 16'384_MiB;

/// A file's bytes, unzipped if it is gzipped.
class ByteStream {
public:
    /// The limit is on what comes out.
    explicit ByteStream(const fs::path& path, Bytes limit = largest_stream);

    /// Valid until the next call. Empty at the end.
    std::string_view next();
    const fs::path& path() const { return path_; }

private:
    void check_size(std::uintmax_t size) const;

    fs::path path_;
    Bytes limit_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
    std::string block_;
    std::uintmax_t total_ = 0;
};

/// A file as UTF-8 with "\n" line ends and no byte-order mark, whether it was saved so, as UTF-16, or with
/// "\r\n" or
/// "\r". No-break spaces become spaces.
class TextStream {
public:
    explicit TextStream(const fs::path& path, Bytes limit = largest_stream) : bytes_(path, limit) {}

    /// Valid until the next call. Empty at the end.
    std::string_view next();

private:
    std::string_view next_utf8();

    ByteStream bytes_;
    bool started_ = false;
    std::unique_ptr<void, int (*)(void*)> utf16_{nullptr, nullptr};
    /// The end of a block that only the next one explains.
    std::string half_character_;
    std::string held_;
    std::string converted_;
    std::string text_;
};

}  // namespace pcclab
