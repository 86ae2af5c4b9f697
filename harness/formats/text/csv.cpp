#include "formats/text/csv.hpp"

#include <csv.h>
#include <algorithm>

#include <cassert>
#include <utility>

namespace pcclab {

CsvParser::CsvParser() : parser_(std::make_unique<csv_parser>()) {
    // Without strict quoting, one stray quote would swallow the rows after it.
    csv_init(parser_.get(), CSV_STRICT | CSV_REPALL_NL);
    // By default the buffer grows in steps so small that a long cell would take minutes.
    csv_set_blk_size(parser_.get(), 1 << 16);
}

CsvParser::~CsvParser() {
    csv_free(parser_.get());
}

CsvParser::Status CsvParser::add_line(std::string_view line, char separator) {
    if (std::exchange(row_ended_, false)) {
        text_.clear();
        cell_ends_.clear();
    }
    const auto on_cell = [](void* cell, std::size_t size, void* context) {
        auto& self = *static_cast<CsvParser*>(context);
        self.cell_ends_.push_back(self.text_.append(static_cast<const char*>(cell), size).size());
    };
    const auto on_row = [](int /*line_end*/, void* context) {
        static_cast<CsvParser*>(context)->row_ended_ = true;
    };
    csv_set_delim(parser_.get(), static_cast<unsigned char>(separator));
    for (const std::string_view part : {line, std::string_view{"\n"}}) {
        if (csv_parse(parser_.get(), part.data(), part.size(), on_cell, on_row, this) != part.size())
            return Status::misplaced_quote;
    }
    return row_ended_ ? Status::row_ended : Status::inside_quotes;
}

void CsvParser::get_cells(std::vector<std::string_view>& cells) const {
    assert(row_ended_ && "the row must have ended");
    std::size_t start = 0;
    for (const std::size_t end : cell_ends_) {
        cells.emplace_back(text_.data() + start, end - start);
        start = end;
    }
}

std::string quoted_csv_cell(std::string_view text) {
    // At worst each character is doubled, between two quotes.
    std::string cell(2 * text.size() + 2, '\0');
    cell.resize(csv_write(cell.data(), cell.size(), text.empty() ? "" : text.data(), text.size()));
    return cell;
}

std::string csv_text(const std::string& text) {
    const bool looks_like_formula = text.find_first_of("=+-@\t\r\n") == 0;
    if (!looks_like_formula && text.find_first_of(",;\"\r\n\t") == std::string::npos) return text;
    return quoted_csv_cell(looks_like_formula ? "'" + text : text);
}

char csv_separator(std::string_view row) {
    return std::max({',', ';', '\t'},
                    [&](char a, char b) { return std::ranges::count(row, a) < std::ranges::count(row, b); });
}

}  // namespace pcclab
