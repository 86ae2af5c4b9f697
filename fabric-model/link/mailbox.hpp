#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "link/packet.hpp"

namespace pcclab::fabric {

/// The packets on one direction of a link, in order of arrival. What the sender puts in during a window stays
/// hidden from the receiver until publish(), so the two never touch the same data and may run in any order.
class Mailbox {
public:
    struct Entry {
        Time arrival;
        Packet packet;
    };

    // The sender's side.

    /// Returns whether this is the first entry since publish().
    bool put(Time arrival, const Packet& packet) {
        if (written_ != room_until_) [[likely]] {
            ring_[written_++ & mask_] = {arrival, packet};
        } else {
            overflow_.push_back({arrival, packet});
        }
        const bool is_first = first_hidden_ == never;
        first_hidden_ = std::min(first_hidden_, arrival);
        return is_first;
    }

    // The receiver's side.

    std::uint32_t size() const { return published_ - read_; }
    const Entry& operator[](std::uint32_t index) const { return ring_[(read_ + index) & mask_]; }
    /// The entry stays valid until publish().
    const Entry& take() { return ring_[read_++ & mask_]; }

    // Between windows.

    /// Returns when the first of the new entries arrives.
    Time publish() {
        if (!overflow_.empty()) [[unlikely]] {
            absorb_overflow();
        }
        published_ = written_;
        room_until_ = read_ + static_cast<std::uint32_t>(ring_.size());
        return std::exchange(first_hidden_, never);
    }

private:
    void absorb_overflow();

    std::vector<Entry> ring_;
    std::uint32_t mask_ = 0;
    std::uint32_t read_ = 0;
    std::uint32_t published_ = 0;
    std::uint32_t written_ = 0;
    std::uint32_t room_until_ = 0;
    Time first_hidden_ = never;
    std::vector<Entry> overflow_;
};

}  // namespace pcclab::fabric
