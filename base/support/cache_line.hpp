// The size of a cache line, for laying out data that is hot or that threads share.
#pragma once

#include <cstddef>

namespace pcclab {

inline constexpr std::size_t cache_line = 64;

/// Starts to load all of an object's lines at once, so that their misses overlap.
template <class T>
void prefetch_object(const T& object) {
    for (std::size_t at = 0; at < sizeof(T); at += cache_line)
        __builtin_prefetch(reinterpret_cast<const char*>(&object) + at);
}

}  // namespace pcclab
