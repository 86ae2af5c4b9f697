// Prefetching that is spread over other work.
#pragma once

#include <span>

namespace pcclab::fabric {

/// Prefetches cache lines a few at a time. Asked for all at once, they would fill the processor's buffers and
/// stall it.
class Prefetcher {
public:
    Prefetcher() = default;
    explicit Prefetcher(std::span<const void* const> lines)
        : next_(lines.data()), end_(next_ + lines.size()) {}

    void prefetch_some() {
        if (end_ - next_ < lines_at_once) return;
        for (int line = 0; line < lines_at_once; ++line) prefetch(*next_++);
    }

    void prefetch_rest() {
        while (end_ - next_ >= lines_at_once) prefetch_some();
        while (next_ != end_) prefetch(*next_++);
    }

private:
    static constexpr int lines_at_once = 4;

    /// The line goes to the second-level cache, since the first is too small for two devices.
    static void prefetch(const void* line) { __builtin_prefetch(line, 0, 2); }

    const void* const* next_ = nullptr;
    const void* const* end_ = nullptr;
};

}  // namespace pcclab::fabric
