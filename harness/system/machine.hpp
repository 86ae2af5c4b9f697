// The machine that this process runs on.
#pragma once

#include <string>

#include "units/units.hpp"

namespace pcclab {

/// This clock only goes forward, and all of the machine's processes share it. Its readings overflow a Time.
using SteadyClock = std::chrono::steady_clock;

inline SteadyClock::duration steady_span(Time time) {
    return std::chrono::ceil<SteadyClock::duration>(time);
}
inline SteadyClock::time_point deadline_in(Time time) {
    return SteadyClock::now() + steady_span(time);
}
/// Returns a timeout for poll(), which is rounded up and never negative.
int milliseconds_until(SteadyClock::time_point deadline);

std::string machine_name();
/// Returns an empty string if the variable is not set.
std::string environment_value(const char* name);
/// Returns random bytes from the kernel in hexadecimal. They are fit for secrets.
std::string random_hex(std::size_t bytes);

}  // namespace pcclab
