// A quantity as a plain number of its smallest unit, for code that treats them all alike.
#pragma once

#include "units/units.hpp"

namespace pcclab {

constexpr double count_of(Time time) {
    return static_cast<double>(time.count());
}
constexpr double count_of(Rate rate) {
    return static_cast<double>(rate.bps());
}
constexpr double count_of(Bytes size) {
    return static_cast<double>(size.count());
}
constexpr double count_of(Frequency clock) {
    return static_cast<double>(clock.hertz());
}

}  // namespace pcclab
