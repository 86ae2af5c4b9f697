#include "system/input_stream.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "support/error.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// Replaces each `from`, which is no shorter than `to`.
void replace_all(std::string& text, std::string_view from, char to) {
    std::size_t found = text.find(from);
    if (found == std::string::npos) return;
    std::size_t out = found;
    while (found != std::string::npos) {
        const std::size_t start = found + from.size();
        found = text.find(from, start);
        const std::size_t length = std::min(found, text.size()) - start;
        text[out++] = to;
        std::memmove(text.data() + out, text.data() + start, length);
        out += length;
    }
    text.resize(out);
}

}  // namespace

ByteStream::ByteStream(const fs::path& path, Bytes limit)
    : path_(path), limit_(limit), file_(gzopen(path.c_str(), "rb"), gzclose), block_(1 << 16, '\0') {
    if (!file_)
        throw InputError({path}, fmt::format("cannot open the file: {}", std::strerror(errno)),
                         "check the path");
    std::error_code not_regular;
    if (const std::uintmax_t size = fs::file_size(path, not_regular); !not_regular) check_size(size);
}

void ByteStream::check_size(std::uintmax_t size) const {
    if (size <= static_cast<std::uintmax_t>(limit_.count())) return;
    throw InputError({path_}, fmt::format("the file is larger than the limit of {}", exact_text(limit_)),
                     "check that it is the right file, or cut it down");
}

std::string_view ByteStream::next() {
    const int count = gzread(file_.get(), block_.data(), static_cast<unsigned>(block_.size()));
    int error = Z_OK;
    gzerror(file_.get(), &error);
    if (error == Z_ERRNO)
        throw InputError({path_}, fmt::format("cannot read the file: {}", std::strerror(errno)),
                         "check the path");
    if (error != Z_OK) {
        throw InputError({path_},
                         error == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged",
                         "copy or compress the file again");
    }
    check_size(total_ += static_cast<std::uintmax_t>(count));
    // Real logs shrink a few dozen times, and a file made to fill memory a thousand.
    constexpr std::int64_t greatest_ratio = 400;
    if (std::cmp_greater(total_, (64_MiB).count()) &&
        std::cmp_greater(total_ / greatest_ratio, gzoffset(file_.get()))) {
        throw InputError({path_}, fmt::format("it unzips to over {} times its size", greatest_ratio),
                         "if it is the right file, unzip it first");
    }
    return {block_.data(), static_cast<std::size_t>(count)};
}

std::string_view TextStream::next_utf8() {
    std::string_view block = bytes_.next();
    if (!std::exchange(started_, true)) {
        if (block.starts_with("\xff\xfe") || block.starts_with("\xfe\xff"))
            utf16_ = {iconv_open("UTF-8", "UTF-16"), iconv_close};
        if (block.starts_with("\xef\xbb\xbf")) block.remove_prefix(3);
    }
    if (!utf16_) return block;

    half_character_ += block;
    converted_.resize(2 * half_character_.size());
    char* in = half_character_.data();
    char* out = converted_.data();
    std::size_t in_left = half_character_.size();
    std::size_t out_left = converted_.size();
    if (iconv(utf16_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX &&
        (errno != EINVAL || block.empty())) {
        throw InputError({bytes_.path()}, "it starts as UTF-16 and does not go on so", "save it as UTF-8");
    }
    half_character_.erase(0, half_character_.size() - in_left);
    return {converted_.data(), converted_.size() - out_left};
}

std::string_view TextStream::next() {
    text_.clear();
    for (bool more = true; more && text_.empty();) {
        const std::string_view block = next_utf8();
        more = !block.empty();
        text_.append(std::exchange(held_, {})).append(block);
        if (more && (text_.back() == '\r' || text_.back() == '\xc2')) {
            held_ = text_.back();
            text_.pop_back();
        }
    }
    if (text_.find('\0') != std::string::npos) {
        throw InputError(
            {bytes_.path()}, "this is not a text file",
            "check that it is the right file; unpack it if it is an archive, or save it as UTF-8");
    }
    replace_all(text_, "\r\n", '\n');
    replace_all(text_, "\r", '\n');
    replace_all(text_, "\xc2\xa0", ' ');
    return text_;
}

}  // namespace pcclab
