#include "system/input_stream.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "support/error.hpp"
#include "system/input_file.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct ByteOrderMark {
    /// Null if the bytes start with no mark.
    const char* encoding = nullptr;
    std::int32_t length = 0;
};

ByteOrderMark byte_order_mark(std::string_view bytes) {
    ByteOrderMark mark;
    UErrorCode status = U_ZERO_ERROR;
    mark.encoding = ucnv_detectUnicodeSignature(bytes.data(), static_cast<std::int32_t>(bytes.size()),
                                                &mark.length, &status);
    return mark;
}

/// Returns the size that a gzip file's last four bytes state, so that a large one is refused without
/// unzipping it. Returns 0 if deflate could not shrink so much, which means that the file is cut short.
std::uintmax_t stated_unzipped_size(const fs::path& path, std::uintmax_t zipped_size) {
    constexpr std::uintmax_t best_ratio = 1032;
    std::uint32_t size = 0;
    std::ifstream{path, std::ios::binary}
        .seekg(-4, std::ios::end)
        .read(reinterpret_cast<char*>(&size), sizeof size);
    return le32toh(size) / best_ratio > zipped_size ? 0 : le32toh(size);
}

}  // namespace

void check_file_size(const fs::path& path, std::uintmax_t size, Bytes limit) {
    if (std::cmp_less_equal(size, limit.count())) return;
    throw InputError({path}, fmt::format("the file is larger than the limit of {}", exact_text(limit)),
                     "check that it is the right file, or cut it down");
}

void check_unzipped_size(const fs::path& path, std::uintmax_t size, std::uintmax_t packed_size, Bytes limit) {
    check_file_size(path, size, limit);
    // Real logs shrink a few dozen times, and a file made to fill memory shrinks a thousand times.
    constexpr std::uintmax_t greatest_ratio = 400;
    if (std::cmp_less_equal(size, (64_MiB).count()) || size / greatest_ratio <= packed_size) return;
    throw InputError({path}, fmt::format("it unzips to over {} times its size", greatest_ratio),
                     "if it is the right file, unzip it first");
}

ByteStream::ByteStream(const fs::path& path, Bytes limit)
    : path_(path), limit_(limit), file_(nullptr, gzclose), block_(1 << 16, '\0') {
    const fs::path place = stored_at(path, limit);
    file_.reset(gzopen(place.c_str(), "rb"));
    if (!file_)
        throw InputError({path}, fmt::format("cannot open the file: {}", std::strerror(errno)),
                         "check the path");
    std::error_code not_regular;
    const std::uintmax_t size = fs::file_size(place, not_regular);
    if (not_regular) return;
    check_file_size(path, size, limit);
    if (gzdirect(file_.get()) == 0 && std::cmp_greater(stated_unzipped_size(place, size), limit.count())) {
        throw InputError(
            {path}, fmt::format("it unzips to more than the limit of {}, or is cut short", exact_text(limit)),
            "check that it is the right file, and whole");
    }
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
    bytes_read_ += static_cast<std::uintmax_t>(count);
    check_unzipped_size(path_, bytes_read_, static_cast<std::uintmax_t>(gzoffset(file_.get())), limit_);
    return {block_.data(), static_cast<std::size_t>(count)};
}

/// Converts blocks to UTF-8 with ICU, which holds back a character that is split between two of them.
class TextStream::Decoder {
public:
    Decoder(const char* encoding, fs::path path) : encoding_(encoding), path_(std::move(path)) {
        ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status_);
    }

    /// An empty block marks the end of the file.
    std::string_view decode(std::string_view block) {
        // A byte of input makes at most one character, and so does each byte that was held back.
        utf8_.resize(U8_MAX_LENGTH * (block.size() + U8_MAX_LENGTH));
        const char* in = block.data();
        char* out = utf8_.data();
        ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, out + utf8_.size(), &in, in + block.size(),
                       pivot_.data(), &pivot_read_, &pivot_write_, pivot_.data() + pivot_.size(),
                       /*reset=*/0, /*flush=*/static_cast<UBool>(block.empty()), &status_);
        if (U_FAILURE(status_) != 0) {
            throw InputError({path_},
                             fmt::format("the file is marked as {0}, and is not valid {0}", encoding_),
                             "save it as UTF-8");
        }
        return {utf8_.data(), out};
    }

private:
    const char* encoding_;
    fs::path path_;
    UErrorCode status_ = U_ZERO_ERROR;
    icu::LocalUConverterPointer from_{ucnv_open(encoding_, &status_)};
    icu::LocalUConverterPointer to_{ucnv_open("UTF-8", &status_)};
    /// ICU converts by way of UTF-16, in this buffer.
    std::array<UChar, 1024> pivot_{};
    UChar* pivot_read_ = pivot_.data();
    UChar* pivot_write_ = pivot_.data();
    std::string utf8_;
};

TextStream::TextStream(const fs::path& path, Bytes limit) : bytes_(path, limit) {}

TextStream::~TextStream() = default;

std::string_view TextStream::next_utf8() {
    std::string_view block = bytes_.next();
    if (!std::exchange(started_, true)) {
        const ByteOrderMark mark = byte_order_mark(block);
        if (mark.encoding != nullptr) decoder_ = std::make_unique<Decoder>(mark.encoding, bytes_.path());
        block.remove_prefix(static_cast<std::size_t>(mark.length));
    }
    if (!decoder_) return block;
    // Only the last block is short enough to hold no whole character, and ending the file then reports that.
    const std::string_view text = decoder_->decode(block);
    return text.empty() ? decoder_->decode(block.substr(0, 0)) : text;
}

std::string_view TextStream::next() {
    std::string_view block = next_utf8();
    if (after_return_ && block.starts_with('\n')) block = block.size() == 1 ? next_utf8() : block.substr(1);
    after_return_ = block.ends_with('\r');
    if (block.find('\0') != std::string_view::npos) {
        throw InputError(
            {bytes_.path()}, "this is not a text file",
            "check that it is the right file; unpack it if it is an archive, or save it as UTF-8");
    }
    text_.clear();
    for (std::size_t end = 0; (end = block.find('\r')) != std::string_view::npos;) {
        text_.append(block.substr(0, end)) += '\n';
        block.remove_prefix(end + (block.substr(end).starts_with("\r\n") ? 2 : 1));
    }
    return text_.empty() ? block : text_.append(block);
}

std::string with_plain_spaces(std::string_view text) {
    std::string plain;
    for (std::size_t end = 0; (end = text.find(no_break_space)) != std::string_view::npos;) {
        plain.append(text.substr(0, end)) += ' ';
        text.remove_prefix(end + no_break_space.size());
    }
    return plain.append(text);
}

bool starts_like_text(std::string_view bytes) {
    return byte_order_mark(bytes).encoding != nullptr || bytes.find('\0') == std::string_view::npos;
}

}  // namespace pcclab
