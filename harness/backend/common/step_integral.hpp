// The integral over time of a rate that changes in steps.
#pragma once

#include <algorithm>

#include "units/units.hpp"

namespace pcclab {

/// A time before the last step counts as the time of that step.
struct StepIntegral {
    double at(Time time) const { return amount + rate * to_seconds(std::max(time - since, Time{})); }
    void set_rate(Time time, double next) { *this = {at(time), next, std::max(time, since)}; }

    double amount = 0;
    /// The amount grows by this much in a second.
    double rate = 0;
    Time since{};
};

}  // namespace pcclab
