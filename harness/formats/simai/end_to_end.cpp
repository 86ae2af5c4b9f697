// SimAI's EndToEnd.csv: the totals of a run, and then a row for each layer. pcclab only describes it.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

constexpr std::array<std::string_view, 3> compute_headings{"fwd compute", "wg compute", "ig compute"};

class EndToEndReader {
public:
    explicit EndToEndReader(const fs::path& path) : lines_(path) {}

    FileDescription read() {
        while (lines_.next_line()) {
            const std::string text = upper_case(lines_.line());
            if (text.find_first_not_of(",;\t \"\x1a") == std::string::npos || trim(text).starts_with('#'))
                continue;
            const bool is_heading =
                text.find("FILE NAME") != std::string::npos || text.find("LAYER_NAME") != std::string::npos;
            if (is_heading) {
                // A spreadsheet may have saved the file with another separator.
                separator_ = csv_separator(text);
            }
            // What comes before the first heading is a title.
            if (separator_ == '\0') continue;
            lines_.split_cells(separator_);
            cells_.clear();
            for (const std::string_view cell : lines_.fields()) cells_.push_back(trim(cell));
            read_row();
        }
        if (!headings_.empty()) lines_.fail("the file ends before its totals", "give the whole file");
        if (layers_ == 0 && !json_.contains("times_us"))
            lines_.fail("there are neither totals nor layers", "give the whole file");
        json_["layers"] = layers_;
        if (layers_ == 0) warnings_.emplace_back("it has totals, and no layers");
        if (!warnings_.empty()) json_["warnings"] = warnings_;
        return std::move(json_);
    }

private:
    std::optional<std::size_t> column_of(std::string_view text) const {
        const auto found = std::ranges::find_if(
            cells_, [&](std::string_view cell) { return equal_ignoring_case(cell, text); });
        return found == cells_.end() ? std::nullopt
                                     : std::optional{static_cast<std::size_t>(found - cells_.begin())};
    }

    void read_row() {
        if (column_of("File name")) {
            if (json_.contains("times_us"))
                lines_.fail("a second run starts here", "give each run a file of its own");
            constexpr std::size_t most_columns = 1000;
            lines_.expect_fields(1, most_columns, "File name, Expose DP comm, ..., Total time");
            headings_.assign(cells_.begin(), cells_.end());
        } else if (const auto name = column_of("layer_name")) {
            read_layer_headings(*name);
        } else if (!headings_.empty()) {
            read_totals();
        } else if (!column_of("total exposed comm")) {
            read_layer();
        }
    }

    /// Returns nothing for a time that SimAI could not compute. A time may be followed by its share, as in
    /// "576 (34.12%)".
    std::optional<double> time_in(std::size_t column, std::string_view heading) const {
        const std::string_view cell = cells_[column];
        const std::optional<double> time = parse_number(trim(cell.substr(0, cell.find('('))));
        if (time ? *time < 0 : upper_case(cell).find("NAN") == std::string::npos)
            lines_.fail(fmt::format("{} is {}", in_quotes(heading), in_quotes(cell)),
                        "write a number of microseconds");
        return time;
    }

    void read_totals() {
        lines_.expect_fields(headings_.size(), headings_.size(), "a cell under each heading");
        double total = 0;
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            if (headings_[i].empty() || equal_ignoring_case(headings_[i], "File name")) continue;
            const std::optional<double> time = time_in(i, headings_[i]);
            const std::string name = printable(headings_[i]);
            if (json_["times_us"].contains(name))
                lines_.fail("two columns are headed " + in_quotes(name), "keep one of them");
            json_["times_us"][name] = time ? FileDescription(*time) : FileDescription{};
            if (equal_ignoring_case(name, "Total time")) total = time.value_or(0);
        }
        if (total != 0) check_shares(total);
        headings_.clear();
    }

    void check_shares(double total) {
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            const std::size_t open = cells_[i].find('(');
            if (open == std::string_view::npos || equal_ignoring_case(headings_[i], "Total time")) continue;
            const auto time = parse_number(trim(cells_[i].substr(0, open)));
            const auto percent = parse_number(cells_[i].substr(open + 1, cells_[i].find('%') - open - 1));
            // Times are rounded to a microsecond, and shares to a hundredth of a percent.
            if (time && percent && std::abs(*time - total * *percent / 100) > 1 + total * 1e-4)
                warnings_.push_back(
                    fmt::format("{} is not that share of the total time, {}", in_quotes(cells_[i]), total));
        }
    }

    void read_layer_headings(std::size_t name_column) {
        name_column_ = name_column;
        for (std::size_t i = 0; i < compute_headings.size(); ++i) {
            const auto column = column_of(compute_headings[i]);
            if (!column)
                lines_.fail(fmt::format("there is no column {}", in_quotes(compute_headings[i])),
                            "keep SimAI's headings");
            compute_columns_[i] = *column;
        }
        least_cells_ = std::max(name_column, std::ranges::max(compute_columns_)) + 1;
        // The row of sums has no cell for the time at which the workload finished.
        const auto last =
            std::find_if(cells_.rbegin(), cells_.rend(), [](std::string_view cell) { return !cell.empty(); });
        least_cells_ = std::max(least_cells_, static_cast<std::size_t>(cells_.rend() - last) - 1);
    }

    void read_layer() {
        if (cells_.size() < least_cells_)
            lines_.fail("this row has only " + counted(cells_.size(), "cell"),
                        "give the whole file, and nothing after it");
        std::array<double, compute_headings.size()> times{};
        for (std::size_t i = 0; i < times.size(); ++i)
            times[i] = time_in(compute_columns_[i], compute_headings[i]).value_or(0);
        if (!equal_ignoring_case(cells_[name_column_], "SUM")) {
            ++layers_;
            for (std::size_t i = 0; i < times.size(); ++i) sums_[i] += times[i];
            return;
        }
        for (std::size_t i = 0; i < times.size(); ++i) {
            // Each row is rounded to a picosecond, and a spreadsheet may round it to a few digits.
            if (std::abs(times[i] - sums_[i]) > 0.01 + times[i] * 1e-5 && warnings_.size() < times.size()) {
                warnings_.push_back(
                    fmt::format("the layers' {} comes to {:.3f} us, and the sum on line {} is {:.3f}",
                                compute_headings[i], sums_[i], lines_.line_number(), times[i]));
            }
        }
        sums_ = {};
    }

    LineReader lines_;
    FileDescription json_{{"layers", 0}};
    std::vector<std::string> warnings_;
    char separator_ = '\0';
    std::vector<std::string_view> cells_;
    /// The headings of the totals, until the row under them is read.
    std::vector<std::string> headings_;
    /// The layers' columns are in SimAI's order, unless their headings say otherwise.
    std::size_t name_column_ = 0;
    std::array<std::size_t, compute_headings.size()> compute_columns_{2, 3, 4};
    std::size_t least_cells_ = 17;
    std::array<double, compute_headings.size()> sums_{};
    std::size_t layers_ = 0;
};

FormatMatch match_end_to_end(const FileStart& start) {
    return certain_if(start.heading.starts_with("FILENAME") || start.heading.starts_with("LAYER_NAME,"));
}

/// This finds the headings under a title, and in any order.
FormatMatch match_end_to_end_line(const FileLine& line) {
    const auto has = [&](std::string_view text) {
        return line.upper_case_text.find(text) != std::string_view::npos;
    };
    return (has("FILE NAME") && has("TOTAL TIME")) || (has("LAYER_NAME") && has("FWD COMPUTE"))
               ? FormatMatch::certain_if_first
               : FormatMatch::none;
}

}  // namespace

extern const FileFormat end_to_end_format{
    .name = "simai-endtoend",
    .title = "SimAI's EndToEnd.csv",
    .match_start = match_end_to_end,
    .match_line = match_end_to_end_line,
    .describe = [](const fs::path& path) { return EndToEndReader{path}.read(); }};

}  // namespace pcclab
