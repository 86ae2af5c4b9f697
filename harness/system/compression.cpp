#include "system/compression.hpp"

#include <zstd.h>

#include <memory>

namespace pcclab {

std::string compressed(std::string_view bytes) {
    constexpr int level = -1;
    const std::size_t room = ZSTD_compressBound(bytes.size());
    const auto buffer = std::make_unique_for_overwrite<char[]>(room);
    const std::size_t size = ZSTD_compress(buffer.get(), room, bytes.data(), bytes.size(), level);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc{};
    return {buffer.get(), size};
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
