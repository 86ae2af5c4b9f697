// The table that nccl-tests prints: its heading, and the cells of its rows.
#pragma once

#include "formats/nccl-tests/nccl_tests_printed.hpp"

namespace pcclab::nccl_tests {

using Words = std::span<const std::string_view>;

/// A row is printed in three parts: what runs, and then each of two halves once it has run. Other output may
/// come between the parts, with no space before it.
class RowTable {
public:
    /// `heading` starts at the word "size". Throws InputError.
    RowTable(Words heading, bool only_in_place, PrintedTest& printed, const Origin& origin);

    /// Returns the index of the word at which a row starts, whatever comes before it.
    static std::optional<std::size_t> find_row(Words words);
    /// These take a part of a row from the front of `words`, and leave none if other output follows it. They
    /// fail if the words are not such a part.
    std::optional<NcclTest::Row> take_start(Words& words) const;
    bool take_half(Words& words, NcclTest::Row& row) const;
    bool is_whole(const NcclTest::Row& row) const;
    /// Whether the words after a row's last half are no more than the heading has room for.
    bool may_end_with(Words words) const;

private:
    /// `names` are those of the last half, and of the columns after it.
    void name_columns(Words names, PrintedTest& printed);

    bool has_reduction_ = false;
    bool has_root_ = false;
    bool has_out_of_place_ = true;
    bool has_in_place_ = true;
    /// Each half has this many columns, of which the first three are the time and the bandwidths.
    std::size_t width_ = 0;
    /// This column of a half has the count of wrong elements, or before 2022 the largest error. It may be 0.
    std::size_t check_column_ = 0;
    bool counts_wrong_ = false;
    std::size_t last_columns_ = 0;
};

/// Returns the index of the first word that equals this one in any letter case, or the number of words.
std::size_t position_of(Words words, std::string_view word);
/// Returns nothing unless the word is a whole number from 0 to `most`.
std::optional<std::int64_t> whole_number_in(std::string_view word, std::int64_t most);

}  // namespace pcclab::nccl_tests
