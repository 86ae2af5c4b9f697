#include "formats/requests/date_time.hpp"

#include <array>
#include <chrono>
#include <cstring>
#include <ctime>
#include <span>
#include <utility>

#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::array plain_layouts{"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y",  "%d.%m.%y",
                                   "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"};
constexpr std::array month_first_layouts{"%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"};
constexpr std::array day_first_layouts{"%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"};

/// Reads the date at the start of `text`, and sets `rest` to what follows it.
std::optional<long> parse_day(const char* text, std::span<const char* const> layouts, const char*& rest) {
    for (const char* layout : layouts) {
        std::tm fields{};
        const char* end = strptime(text, layout, &fields);
        const std::chrono::year_month_day date{std::chrono::year{1900 + fields.tm_year} /
                                               (fields.tm_mon + 1) / fields.tm_mday};
        if (end == nullptr || std::isdigit(static_cast<unsigned char>(*end)) != 0 || fields.tm_year < 70 ||
            !date.ok())
            continue;
        rest = end;
        return std::chrono::sys_days{date}.time_since_epoch().count();
    }
    return std::nullopt;
}

std::optional<double> parse_time_of_day(const char* text) {
    constexpr double minute = 60;
    constexpr double hour = 3600;
    std::tm fields{};
    text = strptime(text + std::strspn(text, " ,T_"), "%H:%M", &fields);
    if (text == nullptr) return std::nullopt;
    std::optional<double> seconds = 0;
    if (*text == ':') {
        const std::size_t length = std::strspn(++text, "0123456789.");
        seconds = parse_number({std::exchange(text, text + length), length});
    }
    if (!seconds || *seconds >= minute + 1) return std::nullopt;
    std::string rest = upper_case(trim(text));
    if (rest.starts_with("AM") || rest.starts_with("PM")) {
        fields.tm_hour = fields.tm_hour % 12 + (rest[0] == 'P' ? 12 : 0);
        rest = trim(std::string_view{rest}.substr(2));
    }
    if (rest.starts_with("UTC") || rest.starts_with("GMT")) rest.erase(0, 3);
    const char* end = rest.empty() ? "" : strptime(rest.c_str(), "%z", &fields);
    if (end == nullptr || *end != '\0') return std::nullopt;
    return fields.tm_hour * hour + fields.tm_min * minute + *seconds - static_cast<double>(fields.tm_gmtoff);
}

}  // namespace

std::optional<DateTime> parse_date_time(const std::string& text) {
    const char* rest = nullptr;
    DateTime parsed;
    parsed.day_if_month_first = parsed.day_if_day_first = parse_day(text.c_str(), plain_layouts, rest);
    if (rest == nullptr)
        parsed = {parse_day(text.c_str(), month_first_layouts, rest),
                  parse_day(text.c_str(), day_first_layouts, rest)};
    const std::optional<double> seconds = rest != nullptr ? parse_time_of_day(rest) : std::nullopt;
    if (!seconds) return std::nullopt;
    parsed.seconds = *seconds;
    return parsed;
}

}  // namespace pcclab
