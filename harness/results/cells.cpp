#include "results/cells.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab::cells {

std::string seconds(double value) {
    return rounded_text(from_seconds(value));
}
std::string milliseconds(double value) {
    return seconds(value / 1e3);
}

std::string microseconds(double value) {
    return seconds(value / 1e6);
}
std::string bytes(double value) {
    return rounded_text(Bytes{std::llround(value)});
}
std::string count(double value) {
    return with_commas(static_cast<std::uint64_t>(std::max(value, 0.0)));
}
std::string gbps(double value) {
    return figure(value) + " Gb/s";
}
std::string figure(std::optional<double> value) {
    if (!value || !std::isfinite(*value)) return "-";
    return *value >= 1000 && *value < 1e18 ? count(std::round(*value)) : fmt::format("{:.4g}", *value);
}
std::string ratio(double value) {
    return fmt::format("{:.3f}", value);
}
std::string two_places(double value) {
    return fmt::format("{:.2f}", value);
}
std::string percent(double value) {
    return fmt::format("{:.0f}%", 100 * value);
}

std::string cell(const Json& json, const std::string& path, Formatter format) {
    const std::optional<double> value = number_at(json, path);
    return value ? format(*value) : "-";
}

std::string text_at(const Json& json, const std::string& path) {
    const Json* value = find_path(json, path);
    return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

const Json& list_at(const Json& json, const std::string& path) {
    static const Json none = Json::array();
    const Json* value = find_path(json, path);
    return value != nullptr && value->is_array() ? *value : none;
}

}  // namespace pcclab::cells
