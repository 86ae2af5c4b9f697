// Converts between a parameter's 32-bit word and the way a scenario writes it. The unit tag in its
// description decides.
#pragma once

#include <optional>

#include "document/value.hpp"
#include "runtime/catalog.hpp"

namespace pcclab {

/// Throws InputError if the value has the wrong unit, is not a whole number of the parameter's, or is out of
/// its range.
std::uint32_t parameter_word(const cores::Parameter& parameter, const Value& value, const std::string& name);

/// Returns the time that a word of 1 stands for, if the parameter is tagged as a time.
std::optional<Time> time_unit(const cores::Parameter& parameter);

/// Returns the id of the parameter with this name. The exact name wins over one that differs in case.
std::optional<std::uint32_t> find_parameter(const cores::Algorithm& algorithm, const std::string& name);
/// Returns the id of the parameter that the key of `value` names. Throws InputError, which suggests a name,
/// if `owner` has none.
std::uint32_t need_parameter(const cores::Algorithm& algorithm, const Value& value, const std::string& owner);

/// Returns the shortest value that gives this word.
Value parameter_value(const cores::Parameter& parameter, std::uint32_t word);
/// Returns that value as text, with no quotes.
std::string parameter_text(const cores::Parameter& parameter, std::uint32_t word);

}  // namespace pcclab
