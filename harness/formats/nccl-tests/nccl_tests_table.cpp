#include "formats/nccl-tests/nccl_tests_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab::nccl_tests {
namespace {

constexpr std::array<std::string_view, 7> reduction_names{"sum", "prod",   "max", "min",
                                                          "avg", "mulsum", "none"};

/// A message that follows a cell with no space starts with "host:pid" or with a time in brackets.
bool runs_into_message(std::string_view word) {
    return word.find_first_of(":[") != std::string_view::npos;
}

bool is_cell(std::string_view word, std::string_view cell) {
    return equal_ignoring_case(runs_into_message(word) ? word.substr(0, cell.size()) : word, cell);
}

const ElementType* type_in(std::string_view word) {
    const auto* found = std::ranges::find_if(
        element_types, [&](const ElementType& type) { return is_cell(word, type.name); });
    return found == element_types.end() ? nullptr : found;
}

/// A host's name may start with digits, but no cell has a digit after "-1" or after a leading 0.
std::string_view number_cell(std::string_view word) {
    if (!runs_into_message(word)) return word;
    if (word.starts_with("-1")) return "-1";
    if (is_cell(word, "N/A")) return "N/A";
    if (word.starts_with('0') && !word.starts_with("0.")) return "0";
    double value = 0;
    return {word.begin(), std::from_chars(word.begin(), word.end(), value).ptr};
}

/// A launcher's prefix may touch a size of twelve digits.
std::string_view size_cell(std::string_view word) {
    return word.substr(word.find_last_of(":]>|") + 1);
}

void drop_cells(Words& words, std::size_t count) {
    words = runs_into_message(words[count - 1]) ? Words{} : words.subspan(count);
}

}  // namespace

std::size_t position_of(Words words, std::string_view word) {
    return static_cast<std::size_t>(
        std::ranges::find_if(words, [&](std::string_view own) { return equal_ignoring_case(own, word); }) -
        words.begin());
}

std::optional<std::int64_t> whole_number_in(std::string_view word, std::int64_t most) {
    const double value = parse_number(word).value_or(-1);
    if (value < 0 || value > static_cast<double>(most) || value != std::floor(value)) return std::nullopt;
    return static_cast<std::int64_t>(value);
}

bool is_table_heading(std::string_view upper_case_text) {
    constexpr std::size_t longest = 1000;
    const auto has = [&](std::string_view word) {
        return upper_case_text.find(word) != std::string_view::npos;
    };
    return upper_case_text.size() <= longest && has("ALGBW") && has("COUNT") && has("TYPE") &&
           upper_case_text.find(',', upper_case_text.find("SIZE")) == std::string_view::npos;
}

RowTable::RowTable(Words heading, bool only_in_place, PrintedTest& printed, const Origin& origin) {
    const auto is = [&](std::size_t column, std::string_view name) {
        return column < heading.size() && equal_ignoring_case(heading[column], name);
    };
    printed.has_reduction_column = has_reduction_ = is(3, "redop");
    printed.has_root_column = has_root_ = is(has_reduction_ ? 4 : 3, "root");
    const std::size_t first = 3 + std::size_t{has_reduction_} + std::size_t{has_root_};
    printed.test.has_cpu_times = is(first, "cputime");
    bool is_known = is(1, "count") && is(2, "type") && (is(first, "time") || is(first, "cputime")) &&
                    is(first + 1, "algbw") && is(first + 2, "busbw");
    std::size_t end = heading.size();
    if (is_known) {
        width_ = 1 + position_of(heading.subspan(first + 1), heading[first]);
        end = first + 2 * width_;
    }
    if (is_known && first + width_ == heading.size()) {
        (only_in_place ? has_out_of_place_ : has_in_place_) = false;
        width_ = is(first + 3, "#wrong") || is(first + 3, "error") ? 4 : 3;
        end = first + width_;
    }
    for (std::size_t column = first + width_; is_known && column < end; ++column)
        is_known = is(column, heading[column - width_]);
    if (!is_known)
        throw InputError(origin, "these are not the columns of nccl-tests",
                         "give its output as it was printed");

    last_columns_ = heading.size() - end;
    name_columns(heading.subspan(end - width_), printed);
}

void RowTable::name_columns(Words names, PrintedTest& printed) {
    constexpr std::array<std::string_view, 9> known{"time",  "cputime", "algbw", "busbw",    "i_min",
                                                    "i_max", "i_p99",   "i_cv%", "timestamp"};
    for (std::size_t column = 0; column < names.size(); ++column) {
        const bool is_count = equal_ignoring_case(names[column], "#wrong");
        if (column < width_ && (is_count || equal_ignoring_case(names[column], "error"))) {
            check_column_ = column;
            counts_wrong_ = is_count;
        } else if (position_of(known, names[column]) == known.size()) {
            printed.unknown_columns.push_back(in_quotes(names[column]));
        }
    }
}

std::optional<std::size_t> RowTable::find_row(Words words) {
    for (std::size_t at = 0; at + 2 < words.size(); ++at) {
        if (parse_number(words[at + 1]) && parse_number(size_cell(words[at])) &&
            type_in(words[at + 2]) != nullptr)
            return at;
    }
    return std::nullopt;
}

std::optional<NcclTest::Row> RowTable::take_start(Words& words) const {
    const auto size = whole_number_in(size_cell(words[0]), largest_transfer.count());
    const auto count = whole_number_in(words[1], largest_transfer.count());
    if (!size || !count) return std::nullopt;
    NcclTest::Row row{.size = Bytes{*size}, .count = *count, .type = std::string{type_in(words[2])->name}};
    drop_cells(words, 3);
    if (has_reduction_ && !words.empty()) {
        // HyperCube and an old AlltoAll leave this cell blank.
        const auto* name = std::ranges::find_if(reduction_names,
                                                [&](std::string_view own) { return is_cell(words[0], own); });
        if (name != reduction_names.end()) {
            row.reduction = *name;
            drop_cells(words, 1);
        }
    }
    if (!has_root_) return row;
    if (words.empty()) return std::nullopt;
    if (const std::string_view cell = number_cell(words[0]); cell != "-1") {
        const auto root = whole_number_in(cell, fabric::max_hosts - 1);
        if (!root) return std::nullopt;
        row.root = static_cast<std::uint32_t>(*root);
    }
    drop_cells(words, 1);
    return row;
}

bool RowTable::take_half(Words& words, NcclTest::Row& row) const {
    if (words.size() < width_) return false;
    std::optional<NcclTest::Measurement> half = measurement_of(words[0], words[1], number_cell(words[2]));
    if (!half) return false;
    if (check_column_ != 0) {
        std::string_view cell = number_cell(words[check_column_]);
        // RCCL's tests mark an error that is too large.
        if (cell.ends_with('*')) cell.remove_suffix(1);
        half->checked = !equal_ignoring_case(cell, "N/A");
        if (half->checked && counts_wrong_ && !(half->wrong = parse_number(cell))) return false;
    }
    (has_out_of_place_ && !row.out_of_place ? row.out_of_place : row.in_place) = half;
    drop_cells(words, width_);
    return true;
}

bool RowTable::is_whole(const NcclTest::Row& row) const {
    return (has_in_place_ ? row.in_place : row.out_of_place).has_value();
}

bool RowTable::may_end_with(Words words) const {
    return last_columns_ != 0 || words.empty() || !parse_number(words[0]);
}

}  // namespace pcclab::nccl_tests
