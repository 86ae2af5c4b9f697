// What the two readers of request traces share.
#pragma once

#include "formats/requests/request_trace.hpp"

namespace pcclab {

enum class RequestField : std::uint8_t { time, prompt, output, pieces };
inline constexpr std::size_t request_fields = 4;

/// Returns the field that a column or a key stands for. Letter case and punctuation make no difference.
std::optional<RequestField> request_field_named(std::string_view name);
/// Mooncake's clock is in milliseconds, and its traces are known by their name for the prompt.
double seconds_in_unit(std::string_view time_name, std::string_view prompt_name);
/// Returns a remark that names what the reader did not use.
std::string unused_remark(std::vector<std::string> names, std::string_view noun);

/// These leave the rows in the order of the file, with its own times.
RequestTrace read_request_table(const fs::path& path);
RequestTrace read_request_json(const fs::path& path);
/// Returns the separator of a line that is the heading of a table of requests.
std::optional<char> separator_of_request_heading(std::string_view line);

}  // namespace pcclab
