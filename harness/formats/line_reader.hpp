#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"
#include "system/input_stream.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

/// Reads a file whose lines are fields with spaces or tabs between them. Skips blank lines and "#" comments.
/// Every complaint is an InputError that names the file and the line.
class LineReader {
public:
    explicit LineReader(const fs::path& path, Bytes limit = largest_input)
        : path_(path), stream_(path, limit) {}
    LineReader(LineReader&&) = delete;

    /// False at the end of the file.
    bool next();
    /// The same for a format with other rules: any line, which is not split.
    bool next_line();
    /// Makes the fields those of a part of the line: its words, or with a `separator` its trimmed cells.
    void split(std::string_view text);
    void split(std::string_view text, char separator);
    /// Moves to row `index` of the `count` that the header promised.
    void next_row(std::int64_t index, std::int64_t count, std::string_view rows);
    /// Counts the lines that are left and start with a number.
    std::size_t count_surplus_rows();

    /// These are valid until the next line.
    std::string_view line() const { return text_; }
    const std::vector<std::string_view>& fields() const { return fields_; }
    std::uint32_t line_number() const { return static_cast<std::uint32_t>(line_); }
    /// The file stops in this line, with no line end.
    bool is_unterminated() const { return ended_; }
    Origin origin() const { return {path_, line_}; }
    [[noreturn]] void fail(std::string_view problem, std::string_view cure) const {
        throw InputError(origin(), problem, cure);
    }

    /// `layout` shows the line as it should be.
    void expect_fields(std::size_t least, std::size_t most, std::string_view layout) const;
    /// `what` names the field. A whole number may be written 8388608.0 or 1e6.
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
    /// A line that spans blocks.
    std::string joined_;
    bool ended_ = false;
    std::size_t line_ = 0;
    std::vector<std::string_view> fields_;
};

}  // namespace pcclab
