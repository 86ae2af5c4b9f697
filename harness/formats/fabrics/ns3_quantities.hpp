// Rates and times as ns-3 reads them.
#pragma once

#include <optional>
#include <string_view>

#include "units/units.hpp"

namespace pcclab {

/// A number with no unit is in bit/s, and a capital B always means bytes.
std::optional<Rate> parse_ns3_rate(std::string_view text);
/// A number with no unit is in seconds.
std::optional<Time> parse_ns3_time(std::string_view text);

}  // namespace pcclab
