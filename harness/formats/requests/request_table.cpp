// Tables of requests, whose columns are found by their names.
#include <fmt/core.h>

#include <algorithm>

#include "formats/requests/date_time.hpp"
#include "formats/requests/request_fields.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

constexpr std::string_view heading_example = "TIMESTAMP,ContextTokens,GeneratedTokens";

/// Returns whether a number has a mark between each three digits, as a spreadsheet may write it.
bool has_thousands(std::string_view text, char mark) {
    const std::vector<std::string> groups = split(text, mark);
    return groups.size() > 1 && groups[0].size() <= 3 &&
           std::all_of(groups.begin() + 1, groups.end(),
                       [](const std::string& group) { return group.size() == 3; });
}

class RequestTableReader {
public:
    explicit RequestTableReader(const fs::path& path) : lines_(path) {}

    RequestTrace read() && {
        read_heading();
        std::size_t repeated = 0;
        while (lines_.next()) {
            split_row();
            const std::vector<std::string_view>& cells = lines_.fields();
            if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
            if (std::ranges::equal(cells, heading_)) {
                ++repeated;
            } else {
                read_row();
            }
        }
        if (repeated != 0)
            trace_.remarks.push_back(fmt::format("its heading comes again on {}", counted(repeated, "line")));
        choose_order_of_dates();
        return std::move(trace_);
    }

private:
    std::optional<std::size_t>& column(RequestField field) {
        return columns_[static_cast<std::size_t>(field)];
    }

    void split_row() {
        if (separator_ != ' ') lines_.split_cells(separator_);
    }

    void read_heading() {
        constexpr std::size_t most_titles = 20;
        std::size_t titles = 0;
        std::optional<char> separator;
        Origin first = lines_.origin();
        for (; titles <= most_titles && lines_.next(); ++titles) {
            if (titles == 0) first = lines_.origin();
            if ((separator = separator_of_request_heading(lines_.line()))) break;
        }
        if (!separator) {
            throw InputError(first, "no heading names the tokens of the prompt and of the answer",
                             fmt::format("begin with a row such as {}", heading_example));
        }
        if (titles != 0)
            trace_.remarks.push_back(counted(titles, "line") + " above its heading will not be used");
        separator_ = *separator;
        split_row();
        heading_ = {lines_.fields().begin(), lines_.fields().end()};
        std::vector<std::string> unused;
        for (std::size_t index = 0; index < heading_.size(); ++index) {
            const std::optional<RequestField> field = request_field_named(heading_[index]);
            if (!field || field == RequestField::pieces) {
                if (!heading_[index].empty()) unused.push_back(heading_[index]);
            } else if (const auto other = std::exchange(column(*field), index)) {
                lines_.fail(fmt::format("{} and {} say the same", in_quotes(heading_[*other]),
                                        in_quotes(heading_[index])),
                            "keep one of the two columns");
            }
        }
        if (!unused.empty()) trace_.remarks.push_back(unused_remark(unused, "column"));
        trace_.has_times = column(RequestField::time).has_value();
        if (trace_.has_times)
            unit_s_ = seconds_in_unit(heading_[*column(RequestField::time)],
                                      heading_[*column(RequestField::prompt)]);
    }

    void read_row() {
        const std::vector<std::string_view>& cells = lines_.fields();
        const auto surplus = std::span{cells}.subspan(std::min(cells.size(), heading_.size()));
        if (!std::ranges::all_of(surplus, &std::string_view::empty)) {
            lines_.fail(fmt::format("this row has {}, and the heading {}", counted(cells.size(), "cell"),
                                    heading_.size()),
                        "put a cell that holds the separator in quotes");
        }
        const std::size_t before = trace_.rows.size();
        const std::array<double, 2> times = trace_.has_times ? read_time() : std::array<double, 2>{};
        trace_.add(
            {times[0],
             {.prompt = read_tokens(RequestField::prompt), .output = read_tokens(RequestField::output)},
             lines_.line_number()},
            lines_.origin());
        if (trace_.rows.size() != before) day_first_times_.push_back(times[1]);
    }

    std::string cell(RequestField field) {
        const std::size_t index = *column(field);
        if (index >= lines_.fields().size() || lines_.fields()[index].empty())
            lines_.fail(fmt::format("{} is missing", in_quotes(heading_[index])),
                        "add it, or remove the row");
        return std::string{lines_.fields()[index]};
    }

    [[noreturn]] void refuse(RequestField field, std::string_view cure) {
        lines_.fail(fmt::format("{} is {}", in_quotes(heading_[*column(field)]), in_quotes(cell(field))),
                    cure);
    }

    std::uint32_t read_tokens(RequestField field) {
        std::string text = cell(field);
        for (const char mark : {',', ' ', separator_ == ';' ? '.' : ','}) {
            if (text.find(mark) != std::string::npos && has_thousands(text, mark)) std::erase(text, mark);
        }
        std::ranges::replace(text, ',', '.');
        const double count = parse_number(text).value_or(-1);
        if (count < 0 || count > most_request_tokens || count != std::floor(count))
            refuse(field, "write a whole number up to " + with_commas(most_request_tokens));
        return static_cast<std::uint32_t>(count);
    }

    /// Returns the seconds if months come first in a date, and if days do.
    std::array<double, 2> read_time() {
        std::string text = cell(RequestField::time);
        if (const std::size_t comma = text.rfind(',');
            comma != std::string::npos && std::isdigit(static_cast<unsigned char>(text[comma + 1])) != 0)
            text[comma] = '.';
        const std::optional<double> number = parse_number(text);
        if (has_dates_.value_or(!number) != !number)
            refuse(RequestField::time, "write it as the rows before it have theirs");
        const bool is_first = !std::exchange(has_dates_, !number).has_value();
        if (!number) return read_date(text);
        constexpr double latest_s = 1e11;
        if (*number < 0 || *number * unit_s_ > latest_s)
            refuse(RequestField::time, "write a date, or the seconds from any start");
        // These are the days from 1900 to the years from 2009 to 2064.
        if (is_first && *number > 40'000 && *number < 60'000 &&
            equal_ignoring_case(heading_[*column(RequestField::prompt)], "ContextTokens"))
            refuse(RequestField::time,
                   "a spreadsheet writes a date so when its cell is a number; format the column as "
                   "yyyy-mm-dd hh:mm:ss.000");
        return {*number * unit_s_, *number * unit_s_};
    }

    std::array<double, 2> read_date(const std::string& text) {
        const std::optional<DateTime> date = parse_date_time(text);
        if (!date) {
            refuse(RequestField::time,
                   std::ranges::count(text, ':') != 0 && text.find_first_of("-/ ") == std::string::npos
                       ? "a spreadsheet has dropped its date; format the column as yyyy-mm-dd hh:mm:ss.000, "
                         "and save it again"
                       : "write a date such as 2023-11-16 18:15:46.68, or the seconds from any start");
        }
        const std::array days{date->day_if_month_first, date->day_if_day_first};
        if (!first_day_) first_day_ = days[0] ? days[0] : days[1];
        std::array<double, 2> times{};
        for (std::size_t order = 0; order < days.size(); ++order) {
            constexpr double day_s = 86'400;
            is_possible_[order] &= days[order].has_value();
            times[order] = static_cast<double>(days[order].value_or(0) - *first_day_) * day_s + date->seconds;
        }
        if (!is_possible_[0] && !is_possible_[1])
            refuse(RequestField::time, "write all dates with the month first, or all with the day first");
        return times;
    }

    /// A trace that may have either order passes from one day to the next, and not from month to month.
    void choose_order_of_dates() {
        if (trace_.rows.empty()) return;
        const auto [first, last] = std::ranges::minmax(trace_.rows, {}, &RequestTrace::Row::seconds);
        const auto [day_first, day_last] = std::ranges::minmax(day_first_times_);
        const double longer_by = (last.seconds - first.seconds) - (day_last - day_first);
        if (is_possible_[0] && is_possible_[1] && std::abs(longer_by) > 1)
            trace_.remarks.push_back(
                fmt::format("its dates are taken to have the {} first", longer_by > 0 ? "day" : "month"));
        if (!is_possible_[1] || (is_possible_[0] && longer_by <= 1)) return;
        for (std::size_t row = 0; row < trace_.rows.size(); ++row)
            trace_.rows[row].seconds = day_first_times_[row];
    }

    LineReader lines_;
    RequestTrace trace_;
    char separator_ = ',';
    std::vector<std::string> heading_;
    std::array<std::optional<std::size_t>, request_fields> columns_;
    double unit_s_ = 1;
    std::optional<bool> has_dates_;
    /// Dates count from this day. The rows have their times with the month first, if that order is possible.
    std::optional<long> first_day_;
    std::array<bool, 2> is_possible_{true, true};
    std::vector<double> day_first_times_;
};

}  // namespace

std::optional<char> separator_of_request_heading(std::string_view line) {
    constexpr std::size_t longest = 10'000;
    for (const char separator : {',', ';', '\t', '|', ' '}) {
        std::array<bool, request_fields> has{};
        for (const std::string& name : split(line.substr(0, longest), separator)) {
            if (const std::optional<RequestField> field = request_field_named(name))
                has[static_cast<std::size_t>(*field)] = true;
        }
        if (has[static_cast<std::size_t>(RequestField::prompt)] &&
            has[static_cast<std::size_t>(RequestField::output)])
            return separator;
    }
    return std::nullopt;
}

RequestTrace read_request_table(const fs::path& path) {
    return RequestTableReader{path}.read();
}

}  // namespace pcclab
