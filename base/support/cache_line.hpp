// The size of a cache line, for laying out data that is hot or that threads share.
#pragma once

#include <cstddef>

namespace pcclab {

inline constexpr std::size_t cache_line = 64;

}  // namespace pcclab
