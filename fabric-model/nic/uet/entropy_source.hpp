// Where a UET QP gets the entropy value of each packet.
#pragma once

#include <algorithm>
#include <span>

#include "runtime/event.hpp"
#include "support/random.hpp"

namespace pcclab::fabric::uet {

/// It uses the values that firmware has given, and when it has none walks over them all. With several
/// planes, a value belongs to the plane that its remainder names.
class EntropySource {
public:
    std::uint32_t given() const { return count_; }

    /// If there is no room for them all, the oldest give way.
    void give(std::span<const std::uint8_t> values, std::uint32_t entropies) {
        for (const std::uint8_t value : values) {
            if (count_ == given_.size()) remove(0);
            given_[count_++] = static_cast<std::uint8_t>(value & (entropies - 1));
        }
    }

    std::uint8_t take(std::uint32_t plane, std::uint32_t planes, std::uint32_t entropies, Random& random) {
        for (std::uint32_t place = 0; place < count_; ++place) {
            if (planes == 1 || given_[place] % planes == plane) return remove(place);
        }
        // A plane that takes nothing would otherwise leave the list full of its own values.
        if (count_ == given_.size()) remove(0);
        if ((turn_ & (entropies - 1)) == 0) key_ = static_cast<std::uint8_t>(random.below(entropies));
        const std::uint32_t value = (turn_++ ^ key_) & (entropies - 1);
        return static_cast<std::uint8_t>(planes == 1 ? value : value % (entropies / planes) * planes + plane);
    }

    void list_state(auto& state) { state(given_, count_, turn_, key_); }

private:
    std::uint8_t remove(std::uint32_t place) {
        const std::uint8_t value = given_[place];
        for (--count_; place < count_; ++place) given_[place] = given_[place + 1];
        return value;
    }

    std::array<std::uint8_t, cores::most_paths> given_{};
    std::uint8_t count_ = 0;
    std::uint8_t turn_ = 0;
    std::uint8_t key_ = 0;
};

}  // namespace pcclab::fabric::uet
