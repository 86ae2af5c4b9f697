#include "formats/line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pcclab {

bool LineReader::next() {
    // Ctrl-Z is how old DOS tools end a file.
    constexpr std::string_view space = " \t\f\v\x1a";
    fields_.clear();
    while (fields_.empty() && !rest_.empty()) {
        std::string_view line = rest_.substr(0, rest_.find('\n'));
        rest_.remove_prefix(std::min(rest_.size(), line.size() + 1));
        ++line_;
        for (std::size_t start = 0;
             (start = line.find_first_not_of(space)) != std::string_view::npos && line[start] != '#';) {
            line.remove_prefix(start);
            fields_.push_back(line.substr(0, line.find_first_of(space)));
            line.remove_prefix(fields_.back().size());
        }
    }
    return !fields_.empty();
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
