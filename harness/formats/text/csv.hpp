// Reading and writing the cells of a CSV file, with libcsv.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace pcclab {

/// Splits lines into the cells of one row after another. Spaces round a cell are dropped. A cell in quotes
/// may hold separators and line ends, and `""` for a quote.
class CsvParser {
public:
    enum class Status : std::uint8_t { row_ended, inside_quotes, misplaced_quote };

    CsvParser();
    ~CsvParser();

    /// Takes a line without its line end. After `inside_quotes`, the next line continues the same row.
    Status add_line(std::string_view line, char separator);
    /// Appends the cells of the row that has ended to `cells`. They are valid until the next line.
    void get_cells(std::vector<std::string_view>& cells) const;

private:
    std::unique_ptr<csv_parser> parser_;
    bool row_ended_ = true;
    /// The row's cells, one after the other, and where each of them ends.
    std::string text_;
    std::vector<std::size_t> cell_ends_;
};

/// Returns the text as one cell in quotes.
std::string quoted_csv_cell(std::string_view text);
/// Returns a cell that stays text: a spreadsheet would run one that starts like a formula, even in quotes.
std::string csv_text(const std::string& text);

/// Returns the comma, the semicolon or the tab, whichever a row has most of.
char csv_separator(std::string_view row);

}  // namespace pcclab
