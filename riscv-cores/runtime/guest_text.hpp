// Text that lives in the firmware's memory. Each function returns nothing when it meets a bad pointer.
#pragma once

#include <optional>
#include <string>

#include "engine/memory.hpp"

namespace pcclab::cores {

/// No string or printed line is longer than this; the rest is cut.
inline constexpr std::size_t longest_guest_text = 1024;

/// Reads to the first NUL, or `limit` bytes.
std::optional<std::string> read_text(Memory memory, Address address, std::size_t limit = longest_guest_text);

/// Formats integers, characters, strings and pointers as printf does. `values` is the va_list. Other
/// conversions stay as written.
std::optional<std::string> format_text(Memory memory, Address format, Address values);

}  // namespace pcclab::cores
