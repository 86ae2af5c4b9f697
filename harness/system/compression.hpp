// Compresses bytes in memory, for speed more than for size.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;

namespace pcclab {

/// It keeps its working memory between calls, since fresh pages cost as much as the work.
class Compressor {
public:
    Compressor();
    std::string operator()(std::string_view bytes);

private:
    std::shared_ptr<ZSTD_CCtx_s> context_;
    std::string buffer_;
};

/// Returns nothing if no Compressor made these bytes.
std::optional<std::string> decompressed(std::string_view bytes);

}  // namespace pcclab
