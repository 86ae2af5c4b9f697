#pragma once

#include <span>

namespace pcclab::fabric {

/// Fetches cache lines a few at a time, between other work. Asked for all at once, they would fill the
/// processor's buffers and stall it.
class Prefetcher {
public:
    void begin(std::span<const void* const> lines) {
        next_ = lines.data();
        end_ = next_ + lines.size();
    }

    void fetch_some() {
        if (end_ - next_ < 3) return;
        for (int line = 0; line < 3; ++line) fetch(*next_++);
    }

    void fetch_rest() {
        while (next_ != end_) fetch(*next_++);
    }

private:
    /// Into the second level, since the first is too small for two devices.
    static void fetch(const void* line) { __builtin_prefetch(line, 0, 2); }

    const void* const* next_ = nullptr;
    const void* const* end_ = nullptr;
};

}  // namespace pcclab::fabric
