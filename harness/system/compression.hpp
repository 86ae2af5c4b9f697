// Compresses bytes in memory, for speed more than for size.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pcclab {

std::string compressed(std::string_view bytes);
/// Returns nothing if compressed() did not make these bytes.
std::optional<std::string> decompressed(std::string_view bytes);

}  // namespace pcclab
