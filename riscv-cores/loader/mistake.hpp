// What a NIC would let pass in silence, and an author wants to know.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/firmware.hpp"

namespace pcclab::cores {

struct Mistake {
    enum class Kind : std::uint8_t {
        race,
        wrong_getter,
        zero_rate,
        excess_rate,
        zero_divisor,
        floating_point,
        unreached_slot
    };

    Kind kind;
    std::shared_ptr<const Image> image;
    Backtrace calls;
    /// The global's address, the rate or the slot.
    std::uint64_t value = 0;
    /// For those that a handler makes.
    std::optional<Event> event;
    Time time{};
    std::uint32_t host = 0;
};

/// Those that show before any event, when events are to carry `slot`.
std::vector<Mistake> find_standing_mistakes(const Firmware& firmware, std::uint32_t slot);

struct Warning {
    /// race, wrong-getter, bad-rate, zero-divisor, floating-point or unreached-slot.
    std::string kind;
    /// "FILE:LINE: in f(): what happened; the cure"
    std::string text;
    /// The first time, for a mistake of a handler.
    const Mistake* mistake;
};

/// One for each kind and source line, however many NICs and events made it; and one for each raced global.
std::vector<Warning> explain(std::span<const Mistake> mistakes);

}  // namespace pcclab::cores
