// The machine that this process runs on.
#pragma once

#include <string>

#include "units/units.hpp"

namespace pcclab {

/// A clock that only goes forward, for all the machine's processes. It outlasts what a Time holds.
using SteadyClock = std::chrono::steady_clock;

inline SteadyClock::duration steady_span(Time time) {
    return std::chrono::ceil<SteadyClock::duration>(time);
}
inline SteadyClock::time_point deadline_in(Time time) {
    return SteadyClock::now() + steady_span(time);
}
/// As poll() takes it: rounded up, and never negative.
int milliseconds_until(SteadyClock::time_point deadline);

std::string machine_name();
/// Empty if it is not set.
std::string environment_value(const char* name);
/// From the kernel, and fit for secrets.
std::string random_hex(std::size_t bytes);

}  // namespace pcclab
