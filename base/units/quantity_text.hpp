// Quantities as people write them: "400Gbps", "1.5 us", "2GiB".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "units/units.hpp"

namespace pcclab {

/// Reads a Time, Bytes, Rate or Frequency. Returns nothing if the text is no such quantity, or is negative or
/// too large. Only a size, and zero, may go without a unit.
template <class Quantity>
std::optional<Quantity> parse_quantity(std::string_view text);

/// Returns the advice for an error message, as in "a time such as ...".
template <class Quantity>
std::string_view quantity_hint();

/// Returns the shortest text that parse_quantity reads back to exactly this value.
template <class Quantity>
std::string exact_text(Quantity value);

/// Returns four significant digits and a space before the unit, for tables and messages.
template <class Quantity>
std::string rounded_text(Quantity value);

}  // namespace pcclab
