// JSON as results use it, and the paths that name its figures.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "system/files.hpp"

namespace pcclab {

/// An object keeps its keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// Returns indented text with a final line end. Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json);
std::string to_compact_text(const Json& json);
/// Returns a value that is_discarded() if the text is not JSON.
Json json_from(std::string_view text);
/// Throws InputError if the file is missing or is not JSON.
Json read_json(const fs::path& path);

/// Returns the value at a path such as "jobs.0.time_s", or null if there is none.
const Json* find_path(const Json& json, std::string_view path);
/// Returns the number at a path, if there is one. True and false count as 1 and 0.
std::optional<double> number_at(const Json& json, std::string_view path);

}  // namespace pcclab
