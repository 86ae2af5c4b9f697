#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "system/files.hpp"

namespace pcclab {

/// Keeps its keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// Indented, with a line end. Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json);
std::string to_compact_text(const Json& json);
/// Throws InputError.
Json read_json(const fs::path& path);

/// The value at a path such as "jobs.0.time_s", or null if there is none.
const Json* find_path(const Json& json, std::string_view path);
/// Nothing if the path leads to no number. True and false count as 1 and 0.
std::optional<double> number_at(const Json& json, std::string_view path);

}  // namespace pcclab
