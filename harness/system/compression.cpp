#include "system/compression.hpp"

#include <zstd.h>

#include <algorithm>

namespace pcclab {

Compressor::Compressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) throw std::bad_alloc{};
}

std::string Compressor::operator()(std::string_view bytes) {
    constexpr int level = -1;
    buffer_.resize(std::max(buffer_.size(), ZSTD_compressBound(bytes.size())));
    const std::size_t size =
        ZSTD_compressCCtx(context_.get(), buffer_.data(), buffer_.size(), bytes.data(), bytes.size(), level);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc{};
    return buffer_.substr(0, size);
}

std::optional<std::string> decompressed(std::string_view bytes) {
    // A block of the format has at least four bytes, and stands for at most 128 KiB.
    constexpr std::uint64_t greatest_ratio = 1 << 15;
    const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
    if (size / greatest_ratio > bytes.size()) return std::nullopt;
    std::string whole(size, '\0');
    if (ZSTD_decompress(whole.data(), size, bytes.data(), bytes.size()) != size) return std::nullopt;
    return whole;
}

}  // namespace pcclab
