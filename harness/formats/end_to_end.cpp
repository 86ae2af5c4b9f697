// SimAI's EndToEnd.csv: the totals of a run, and then a row for each layer. pcclab only describes it.
#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

FormatMatch match_end_to_end(const FileStart& start) {
    return certain_if(start.heading.starts_with("FILENAME") || start.heading.starts_with("LAYER_NAME,"));
}

FileDescription describe_end_to_end(const fs::path& path) {
    constexpr std::size_t cells_of_layer = 17;
    LineReader lines{path};
    FileDescription json{{"layers", 0}};
    std::vector<std::string> headings;
    char separator = ',';
    while (lines.next_line()) {
        // A spreadsheet may have saved the file with another separator.
        const std::size_t first_separator = lines.line().find_first_of(",;\t");
        if (first_separator != std::string_view::npos) separator = lines.line()[first_separator];
        lines.split_cells(separator);
        std::vector<std::string_view> cells = lines.fields();
        for (std::string_view& cell : cells) cell = trim(cell);
        if (equal_ignoring_case(cells[0], "File name")) {
            headings.assign(cells.begin(), cells.end());
        } else if (!headings.empty() && cells.size() > 1) {
            lines.expect_fields(headings.size(), headings.size(), "a cell under each heading");
            for (std::size_t i = 1; i < cells.size(); ++i) {
                if (headings[i].empty()) continue;
                // A time may be followed by its share, as in "576 (34.12%)".
                const std::optional<double> time = parse_number(cells[i].substr(0, cells[i].find(' ')));
                json["times_us"][printable(headings[i])] = time ? FileDescription(*time) : FileDescription{};
            }
            headings.clear();
        } else if (cells.size() >= cells_of_layer && parse_number(cells[2]) &&
                   !equal_ignoring_case(cells[0], "SUM")) {
            json["layers"] = json.value("layers", 0) + 1;
        }
    }
    return json;
}

}  // namespace

extern const FileFormat end_to_end_format{.name = "simai-endtoend",
                                          .title = "SimAI's EndToEnd.csv",
                                          .match_start = match_end_to_end,
                                          .describe = describe_end_to_end};

}  // namespace pcclab
