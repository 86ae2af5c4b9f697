// Small helpers for text that people typed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pcclab {

std::string_view trim(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string upper_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Reads the whole text as a finite number, or returns nothing.
std::optional<double> parse_number(std::string_view text);

/// Writes 1234567 as "1,234,567".
std::string with_commas(std::uint64_t count);
/// Writes rising numbers as "0-7, 12, 16-23". After a few spans it stops, and says how many numbers there
/// are.
std::string spans_text(const std::vector<std::uint32_t>& numbers);
/// Writes "1 flow" or "2 flows". A noun that ends in "ch" takes "es".
std::string counted(std::uint64_t count, std::string_view noun);

/// Makes text safe for a terminal: invalid UTF-8 becomes '?', and so do control characters other than tabs
/// and line ends.
std::string printable(std::string_view text);
/// Prepares a user's word for a message: puts it in quotes, and cuts it short if it is long.
std::string in_quotes(std::string_view text);

/// Returns advice for an unknown word: "did you mean 'x'?" if one of `known` is near, and otherwise the list.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace pcclab
