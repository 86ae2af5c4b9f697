// Converts between TOML text and a Value.
#pragma once

#include "document/value.hpp"

namespace pcclab {

/// Parses a document, which `source` names in messages. Throws InputError.
Value parse_toml(std::string_view text, const std::string& source);

/// Parses the right side of KEY=VALUE. What is not a TOML value is taken as a string, so that 400Gbps needs
/// no quotes.
Value parse_option_value(std::string_view text, const Origin& origin);

/// Writes a whole document, and keeps the order of its tables.
std::string to_toml(const Value& document);
/// Writes one value on one line.
std::string to_inline_toml(const Value& value);

}  // namespace pcclab
