#include "formats/text/line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace pcclab {
namespace {

constexpr Bytes longest_line = 16_MiB;

/// A spreadsheet's errors begin as comments do, and a row that has one must not be passed over.
bool starts_comment(std::string_view text) {
    constexpr std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
    return text[0] == '#' &&
           std::ranges::none_of(errors, [&](std::string_view error) { return text.starts_with(error); });
}

}  // namespace

bool LineReader::next_line() {
    fields_.clear();
    joined_.clear();
    std::size_t end = 0;
    while ((end = rest_.find('\n')) == std::string_view::npos && !ended_) {
        joined_ += rest_;
        if (std::ssize(joined_) > longest_line.count()) {
            throw InputError({path_, line_ + 1}, "this line is longer than " + exact_text(longest_line),
                             "check that it is the right file");
        }
        rest_ = stream_.next();
        ended_ = rest_.empty();
    }
    if (ended_ && joined_.empty()) return false;
    text_ = rest_.substr(0, end);
    if (!joined_.empty()) text_ = joined_.append(text_);
    if (!ended_) rest_.remove_prefix(end + 1);
    if (text_.find(no_break_space) != std::string_view::npos) text_ = joined_ = with_plain_spaces(text_);
    ++line_;
    return true;
}

void LineReader::split(std::string_view text) {
    // Ctrl-Z is how old DOS tools end a file.
    const auto is_space = [](char c) {
        return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\x1a';
    };
    fields_.clear();
    for (const char* start = text.begin();
         (start = std::find_if_not(start, text.end(), is_space)) != text.end() &&
         !starts_comment({start, text.end()});) {
        const char* end = std::find_if(start, text.end(), is_space);
        fields_.emplace_back(std::exchange(start, end), end);
    }
}

void LineReader::split_cells(char separator) {
    const std::size_t first_line = line_;
    std::int64_t length = 0;
    CsvParser::Status status{};
    while ((status = csv_.add_line(text_, separator)) == CsvParser::Status::inside_quotes) {
        length += std::ssize(text_) + 1;
        if (length > longest_line.count() || !next_line()) break;
    }
    if (status != CsvParser::Status::row_ended) {
        throw InputError({path_, first_line}, "a quote in this row is misplaced, or is not closed",
                         R"(put quotes round a whole cell, and write "" for a quote inside it)");
    }
    fields_.clear();
    csv_.get_cells(fields_);
    if (fields_.empty()) fields_.emplace_back();
}

bool LineReader::next() {
    while (next_line()) {
        split(text_);
        if (!fields_.empty()) return true;
    }
    return false;
}

void LineReader::next_row(std::int64_t index, std::int64_t count, std::string_view rows) {
    if (!next()) {
        fail(fmt::format("the file ends after {} of the {} {} that its header counts", index, count, rows),
             "add the rest, or correct the count");
    }
}

std::size_t LineReader::count_surplus_rows() {
    std::size_t count = 0;
    while (next()) count += std::size_t{parse_number(fields_[0]).has_value()};
    return count;
}

void LineReader::expect_fields(std::size_t least, std::size_t most, std::string_view layout) const {
    if (fields_.size() >= least && fields_.size() <= most) return;
    fail(fields_.empty() ? "the file ends too soon" : "this line has " + counted(fields_.size(), "field"),
         fmt::format("write `{}`", layout));
}

std::string_view LineReader::at(std::size_t field, std::string_view what) const {
    if (field >= fields_.size()) fail(fmt::format("{} is missing", what), "add it to this line");
    return fields_[field];
}

void LineReader::refuse(std::size_t field, std::string_view what, const std::string& wanted) const {
    fail(fmt::format("{} is {}", what, in_quotes(fields_[field])), "write " + wanted);
}

std::int64_t LineReader::integer(std::size_t field, std::string_view what, std::int64_t least,
                                 std::int64_t most) const {
    const auto value = parse_number(at(field, what));
    if (!value || *value != std::floor(*value) || *value < static_cast<double>(least) ||
        *value > static_cast<double>(most)) {
        refuse(field, what, fmt::format("a whole number from {} to {}", least, most));
    }
    return static_cast<std::int64_t>(*value);
}

double LineReader::number(std::size_t field, std::string_view what, double least, double most) const {
    const auto value = parse_number(at(field, what));
    if (!value || *value < least || *value > most) {
        refuse(field, what, fmt::format("a number from {} to {}", least, most));
    }
    return *value;
}

}  // namespace pcclab
