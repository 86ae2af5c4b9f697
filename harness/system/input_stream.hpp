// Streams that read a file a block at a time, so that memory does not grow with its size. They throw
// InputError.
#pragma once

#include <memory>

#include "system/files.hpp"

struct gzFile_s;

namespace pcclab {

inline constexpr Bytes largest_stream = 16'384_MiB;

/// Reads a file's bytes, and unzips them if it is gzipped. It uses zlib because that verifies gzip's
/// checksum, where libarchive 3.6 hands on damaged data.
class ByteStream {
public:
    /// The limit applies to the unzipped size too.
    explicit ByteStream(const fs::path& path, Bytes limit = largest_stream);

    /// Returns the next block, which is valid until the next call, or an empty one at the end of the file.
    std::string_view next();
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
    Bytes limit_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
    std::string block_;
    std::uintmax_t bytes_read_ = 0;
};

/// Reads a file as UTF-8 with "\n" line ends. A byte-order mark selects the encoding, and is dropped. No
/// other character is changed.
class TextStream {
public:
    explicit TextStream(const fs::path& path, Bytes limit = largest_stream);
    ~TextStream();

    /// Returns the next block, which is valid until the next call, or an empty one at the end of the file.
    std::string_view next();

private:
    class Decoder;

    std::string_view next_utf8();

    ByteStream bytes_;
    bool started_ = false;
    /// Null for a file with no byte-order mark, which is taken to be UTF-8 already.
    std::unique_ptr<Decoder> decoder_;
    /// The last block ended in "\r", so a "\n" that starts this one belongs to the same line end.
    bool after_return_ = false;
    std::string text_;
};

/// Whether a TextStream would accept a file that starts with these bytes.
bool starts_like_text(std::string_view bytes);

inline constexpr std::string_view no_break_space = "\xc2\xa0";
/// Replaces each no-break space by a space. It is for numbers and keywords, and not for a user's own text.
std::string with_plain_spaces(std::string_view text);

/// Throws InputError if `size` is over the limit.
void check_file_size(const fs::path& path, std::uintmax_t size, Bytes limit);
/// Also throws if the size is many times what was packed, as that of a file made to fill memory is.
void check_unzipped_size(const fs::path& path, std::uintmax_t size, std::uintmax_t packed_size, Bytes limit);

}  // namespace pcclab
