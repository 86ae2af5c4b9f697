// What `topology show` and `topology bounds` say.
#pragma once

#include "analysis/bill.hpp"
#include "results/json.hpp"
#include "units/units.hpp"

namespace pcclab {

/// `failure_effort` is as measure_failures() takes it, and 0 leaves the failures out.
Json describe_topology(const fabric::Wiring& wiring, const fabric::PriceList& prices, double failure_effort);
std::string description_text(const Json& description);

/// For two GPUs or more. Within about `seconds`, and with `notes` that say what was cut short.
Json describe_bounds(const fabric::Wiring& wiring, double seconds);
std::string bounds_text(const Json& bounds);

/// "$1,234,567"
std::string dollars_text(double usd);

}  // namespace pcclab
