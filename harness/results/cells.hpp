// A summary's figures as the cells of a table. A stored summary may lack any of them.
#pragma once

#include <optional>
#include <string>

#include "results/json.hpp"

namespace pcclab::cells {

using Formatter = std::string (*)(double);

std::string seconds(double value);
std::string microseconds(double value);
std::string bytes(double value);
std::string count(double value);
std::string gbps(double value);
std::string ratio(double value);
std::string two_places(double value);
std::string percent(double value);
/// Four significant digits, or all the whole ones, or "-".
std::string figure(std::optional<double> value);

/// "-" if the path leads to no number.
std::string cell(const Json& json, const std::string& path, Formatter format);
/// Empty if the path leads to no text, or to no list.
std::string text_at(const Json& json, const std::string& path);
const Json& list_at(const Json& json, const std::string& path);

}  // namespace pcclab::cells
