// Formats a summary's figures as the cells of a table. A stored summary may lack any of them.
#pragma once

#include <optional>
#include <string>

#include "results/json.hpp"

namespace pcclab::cells {

using Formatter = std::string (*)(double);

std::string seconds(double value);
std::string milliseconds(double value);
std::string microseconds(double value);
std::string bytes(double value);
std::string count(double value);
std::string gbps(double value);
std::string ratio(double value);
std::string two_places(double value);
std::string percent(double value);
/// Keeps four significant digits, or all the digits before the point. Returns "-" if there is no value.
std::string figure(std::optional<double> value);

/// Formats the number at a path, or returns "-" if there is none.
std::string cell(const Json& json, const std::string& path, Formatter format);
/// These return the text or the list at a path, or an empty one if there is none.
std::string text_at(const Json& json, const std::string& path);
const Json& list_at(const Json& json, const std::string& path);

}  // namespace pcclab::cells
