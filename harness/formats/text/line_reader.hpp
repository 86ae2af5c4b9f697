// Reading a text file line by line, as words or as CSV cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/text/csv.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "system/input_stream.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

/// Reads lines and splits them into fields. A no-break space, as pasted from a web page, counts as a space.
/// Every error is an InputError that names the file and the line.
class LineReader {
public:
    explicit LineReader(const fs::path& path, Bytes limit = largest_input)
        : path_(path), stream_(path, limit) {}
    LineReader(LineReader&&) = delete;

    /// Moves to the next line that is neither blank nor a "#" comment, and splits it into words. Returns
    /// false at the end of the file.
    bool next();
    /// Moves to the very next line, and does not split it. Returns false at the end of the file.
    bool next_line();
    /// Does as next(), to reach row `index` of the `count` that the header promised. `rows` names them.
    void next_row(std::int64_t index, std::int64_t count, std::string_view rows);
    /// Reads the rest of the file, and counts the lines that start with a number.
    std::size_t count_surplus_rows();

    /// Makes the fields the words of `text`, which is a part of the line, up to any "#".
    void split(std::string_view text);
    /// Makes the fields the CSV cells of the line, of which there is at least one. Reads further lines if a
    /// cell in quotes holds a line end.
    void split_cells(char separator);

    /// The line and its fields are valid until the next line is read.
    std::string_view line() const { return text_; }
    const std::vector<std::string_view>& fields() const { return fields_; }
    std::uint32_t line_number() const { return static_cast<std::uint32_t>(line_); }
    /// Whether the file stops in this line, with no line end.
    bool is_unterminated() const { return ended_; }
    Origin origin() const { return {path_, line_}; }
    [[noreturn]] void fail(std::string_view problem, std::string_view cure) const {
        throw InputError(origin(), problem, cure);
    }

    /// Fails unless the count of fields is in the range. `layout` shows the line as it should be.
    void expect_fields(std::size_t least, std::size_t most, std::string_view layout) const;
    /// These read a field, which `what` names in messages. A whole number may be written 8388608.0 or 1e6.
    std::int64_t integer(std::size_t field, std::string_view what, std::int64_t least,
                         std::int64_t most) const;
    double number(std::size_t field, std::string_view what, double least, double most) const;

    template <class Quantity>
    Quantity quantity(std::size_t field, std::string_view what, Quantity least, Quantity most) const {
        const auto value = parse_quantity<Quantity>(at(field, what));
        if (!value) refuse(field, what, std::string{quantity_hint<Quantity>()});
        if (*value < least || *value > most) {
            refuse(field, what, "a value from " + exact_text(least) + " to " + exact_text(most));
        }
        return *value;
    }

private:
    std::string_view at(std::size_t field, std::string_view what) const;
    [[noreturn]] void refuse(std::size_t field, std::string_view what, const std::string& wanted) const;

    std::string path_;
    TextStream stream_;
    std::string_view rest_;
    std::string_view text_;
    /// Holds the line if it spans blocks, or had to be changed.
    std::string joined_;
    bool ended_ = false;
    std::size_t line_ = 0;
    std::vector<std::string_view> fields_;
    CsvParser csv_;
};

}  // namespace pcclab
