#pragma once

#include "document/value.hpp"

namespace pcclab {

/// Throws InputError. `source` names the text in messages.
Value parse_toml(std::string_view text, const std::string& source);

/// The right side of KEY=VALUE: a TOML value if it is one, and otherwise a string, so that 400Gbps needs no
/// quotes.
Value parse_option_value(std::string_view text, const Origin& origin);

/// A whole document, in the order of its tables.
std::string to_toml(const Value& document);
/// One value, on one line.
std::string to_inline_toml(const Value& value);

}  // namespace pcclab
