// The next event of each of many parts, such as the ports of a switch.
#pragma once

#include <bit>
#include <cassert>

#include "engine/outbox.hpp"
#include "support/working_set.hpp"

namespace pcclab::fabric {

/// Holds at most one time for each of a fixed set of slots, and knows the earliest; among equals, the lowest
/// slot wins. It is a tournament tree: an update walks to the root with no branch to mispredict, which a heap
/// cannot do. A time and its slot share one word, so times count from an epoch and may lie only a minute
/// ahead.
class NearCalendar {
public:
    explicit NearCalendar(std::size_t slots) : leaves_(std::bit_ceil(slots)), nodes_(2 * leaves_, none) {}

    /// Call this before each window. Returns true if the epoch has moved, so that later times have become
    /// near.
    bool begin(Time start) {
        assert(next_time() >= start && "nothing may be due before the window");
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

    /// Gives the slot a time, or clears it if it is not due.
    void set(std::uint32_t slot, bool is_due, Time time) {
        assert((!is_due || is_near(time)) && "a time that is due must be near");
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

    void list_state(auto& state) {
        state(first_, epoch_);
        state.each(nodes_);
    }

private:
    static constexpr std::uint64_t none = UINT64_MAX;
    static constexpr Time longest_epoch = 64s;

    std::uint64_t key_of(Time time) const { return TimedPacket::stamp_of(time - epoch_); }

    std::uint64_t first_ = none;
    Time epoch_{};
    std::size_t leaves_;
    TrackedVector<std::uint64_t> nodes_;
};

}  // namespace pcclab::fabric
