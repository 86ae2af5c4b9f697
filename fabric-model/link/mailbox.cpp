#include "link/mailbox.hpp"

#include <bit>

namespace pcclab::fabric {

void Mailbox::absorb_overflow() {
    // The next window writes about as many again, before the receiver has made room.
    const std::size_t held = written_ - read_ + overflow_.size();
    const std::size_t wanted = held + (written_ - published_) + overflow_.size();
    if (wanted > ring_.size()) {
        std::vector<Entry> larger(std::bit_ceil(wanted));
        const auto mask = static_cast<std::uint32_t>(larger.size() - 1);
        for (std::uint32_t i = read_; i != written_; ++i) larger[i & mask] = ring_[i & mask_];
        ring_ = std::move(larger);
        mask_ = mask;
    }
    for (const Entry& entry : overflow_) ring_[written_++ & mask_] = entry;
    overflow_.clear();
}

}  // namespace pcclab::fabric
