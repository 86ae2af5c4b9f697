// How a run ended, and where its bytes were by then.
#pragma once

#include <string>

#include "units/units.hpp"

namespace pcclab::fabric {

struct Ending {
    enum class Kind : std::uint8_t { finished, duration, firmware_fault, stalled, interrupted };

    Kind kind = Kind::finished;
    Time time{};
    /// The message explains a firmware fault or a stall.
    std::string message;
};

/// Counts bytes on the wire, without pause and credit frames. Between windows, `sent` equals the sum of the
/// others.
struct ByteTotals {
    ByteTotals& operator+=(const ByteTotals& other) {
        return *this = {sent + other.sent, received + other.received, dropped + other.dropped,
                        in_flight + other.in_flight};
    }

    Bytes sent;
    Bytes received;
    Bytes dropped;
    Bytes in_flight;
};

}  // namespace pcclab::fabric
