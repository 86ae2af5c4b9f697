#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace pcclab {

inline constexpr std::size_t cache_line = 64;

/// The cache lines that an object is likely to touch next. Fetched beforehand they cost little,
/// where following its pointers would wait for each in turn. An address that has gone stale is
/// harmless.
class PrefetchList {
public:
    void clear() { lines_.clear(); }

    void add_bytes(const void* start, std::size_t size) {
        if (size == 0) return;
        const auto* const first = static_cast<const char*>(start);
        const std::size_t skew = reinterpret_cast<std::uintptr_t>(start) % cache_line;
        for (const char* line = first - skew; line < first + size; line += cache_line) {
            if (lines_.empty() || lines_.back() != line) lines_.push_back(line);
        }
    }
    template <class T>
    void add(const T& object) {
        add_bytes(&object, sizeof object);
    }
    /// The members from `first` to `last`, as they are declared.
    template <class First, class Last>
    void add(const First& first, const Last& last) {
        add_bytes(&first, static_cast<std::size_t>(reinterpret_cast<const char*>(&last + 1) -
                                                   reinterpret_cast<const char*>(&first)));
    }
    /// Nothing of a long table, since most of it would not be touched.
    template <class T>
    void add_items(const std::vector<T>& items, std::size_t most = 8) {
        if (items.size() <= most)
            add_bytes(items.data(),
                      std::max(items.size(), std::min<std::size_t>(1, items.capacity())) * sizeof(T));
    }

    /// Readies the list itself, well before its lines are fetched.
    void fetch_list() const {
        for (std::size_t i = 0; i < lines_.size(); i += cache_line / sizeof(void*))
            __builtin_prefetch(&lines_[i]);
    }
    std::span<const void* const> lines() const { return lines_; }

private:
    std::vector<const void*> lines_;
};

}  // namespace pcclab
