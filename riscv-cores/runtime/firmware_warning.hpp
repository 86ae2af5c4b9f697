// What a NIC would let pass in silence, and an author wants to know.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/firmware.hpp"

namespace pcclab::cores {

struct FirmwareWarning {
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
std::vector<FirmwareWarning> find_static_warnings(const Firmware& firmware, std::uint32_t slot);

struct ExplainedWarning {
    /// race, wrong-getter, bad-rate, zero-divisor, floating-point or unreached-slot.
    std::string kind;
    /// "FILE:LINE: in f(): what happened; the cure"
    std::string text;
    /// The first time, for a mistake of a handler.
    const FirmwareWarning* raised;
};

/// One for each kind and source line, however many NICs and events made it; and one for each raced global.
std::vector<ExplainedWarning> explain(std::span<const FirmwareWarning> raised_warnings);

}  // namespace pcclab::cores
