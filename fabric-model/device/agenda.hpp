#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "support/footprint.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

/// One time for each of a fixed set of slots, and which is earliest; among equals, the lowest slot.
/// A tournament tree: an update walks to the root with no branch to mispredict, which a heap cannot do.
class Agenda {
public:
    explicit Agenda(std::size_t slots) : leaves_(std::bit_ceil(slots)), nodes_(2 * leaves_, key(never, 0)) {}

    Time next_time() const { return time_in(nodes_[1]); }
    std::uint32_t next_slot() const { return static_cast<std::uint32_t>(nodes_[1]); }
    Time time_of(std::uint32_t slot) const { return time_in(nodes_[leaves_ + slot]); }

    void set(std::uint32_t slot, Time time) {
        std::size_t node = leaves_ + slot;
        Key winner = key(time, slot);
        for (; node > 1; node /= 2) {
            nodes_[node] = winner;
            const Key rival = nodes_[node ^ 1];
            winner = rival < winner ? rival : winner;
        }
        nodes_[1] = winner;
    }

    void outline(Footprint& footprint) const { footprint.add_items(nodes_, 256); }

private:
    using Key = unsigned __int128;

    static constexpr Key key(Time time, std::uint32_t slot) {
        return static_cast<Key>(time.count()) << 64 | slot;
    }
    static constexpr Time time_in(Key key) { return Time{static_cast<std::int64_t>(key >> 64)}; }

    std::size_t leaves_;
    std::vector<Key> nodes_;
};

}  // namespace pcclab::fabric
