// Dates with times of day, as programs and spreadsheets write them.
#pragma once

#include <optional>
#include <string>

namespace pcclab {

/// A date such as 03/04/2024 has two readings, which only the rest of its file can tell apart. Others have
/// the same reading twice, or only one.
struct DateTime {
    /// These count the days from 1970.
    std::optional<long> day_if_month_first;
    std::optional<long> day_if_day_first;
    /// This counts from that day's midnight, in UTC if the text has a zone.
    double seconds = 0;
};

std::optional<DateTime> parse_date_time(const std::string& text);

}  // namespace pcclab
