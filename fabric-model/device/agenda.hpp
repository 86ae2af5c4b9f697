#pragma once

#include <cstdint>

#include "device/tournament.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

/// One time for each of a fixed set of slots, and which is earliest; among equals, the lowest slot.
class Agenda {
public:
    explicit Agenda(std::size_t slots) : tournament_(slots, key(never, 0)) {}

    Time next_time() const { return time_in(tournament_.least()); }
    std::uint32_t next_slot() const { return static_cast<std::uint32_t>(tournament_.least()); }
    Time time_of(std::uint32_t slot) const { return time_in(tournament_.at(slot)); }
    void set(std::uint32_t slot, Time time) { tournament_.set(slot, key(time, slot)); }

    void outline(Footprint& footprint) const { tournament_.outline(footprint); }

private:
    using Key = unsigned __int128;

    static constexpr Key key(Time time, std::uint32_t slot) {
        return static_cast<Key>(time.count()) << 64 | slot;
    }
    static constexpr Time time_in(Key key) { return Time{static_cast<std::int64_t>(key >> 64)}; }

    Tournament<Key> tournament_;
};

}  // namespace pcclab::fabric
