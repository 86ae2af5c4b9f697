#pragma once

#include <bit>
#include <vector>

#include "engine/outbox.hpp"

namespace pcclab::fabric {

/// At most one time for each of a fixed set of slots, and which is earliest; among equals, the lowest slot.
/// A tournament tree: an update walks to the root with no branch to mispredict, which a heap cannot do.
/// A time and its slot share one word, so times count from an epoch and may lie only a minute ahead.
class NearCalendar {
public:
    explicit NearCalendar(std::size_t slots) : leaves_(std::bit_ceil(slots)), nodes_(2 * leaves_, none) {}

    /// Before each window. Nothing may be due earlier. True if more times are near than before.
    bool begin(Time start) {
        if (start - epoch_ < longest_epoch) [[likely]] {
            return false;
        }
        for (std::uint64_t& key : nodes_) {
            if (key != none) key -= key_of(start);
        }
        if (first_ != none) first_ -= key_of(start);
        epoch_ = start;
        return true;
    }

    bool is_near(Time time) const { return time - epoch_ < 2 * longest_epoch; }

    /// If it `is_due` at all, `time` must be near.
    void set(std::uint32_t slot, bool is_due, Time time) {
        std::uint64_t* const nodes = nodes_.data();
        std::uint64_t winner = key_of(time) | slot | (std::uint64_t{is_due} - 1);
        for (std::size_t node = leaves_ + slot; node > 1; node /= 2) {
            nodes[node] = winner;
            const std::uint64_t rival = nodes[node ^ 1];
            winner = rival < winner ? rival : winner;
        }
        first_ = winner;
    }

    /// `time` lies within the window, or is its end.
    bool has_one_before(Time time) const { return first_ < key_of(time); }
    Time next_time() const {
        return first_ == none ? never : epoch_ + Time{first_ >> TimedPacket::port_bits};
    }
    std::uint32_t next_slot() const { return static_cast<std::uint16_t>(first_); }

    void outline(PrefetchList& footprint) const { footprint.add_items(nodes_, 256); }

private:
    static constexpr std::uint64_t none = UINT64_MAX;
    static constexpr Time longest_epoch = 64s;

    std::uint64_t key_of(Time time) const { return TimedPacket::stamp_of(time - epoch_); }

    std::uint64_t first_ = none;
    Time epoch_{};
    std::size_t leaves_;
    std::vector<std::uint64_t> nodes_;
};

}  // namespace pcclab::fabric
