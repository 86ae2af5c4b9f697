#include "experiment/compare/table_report.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

std::string escape_markdown(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text)) {
        if (std::string_view{"\\`*_[]<>|&#~@"}.find(c) != std::string_view::npos) escaped += '\\';
        escaped += c == '\n' ? ' ' : c;
    }
    return escaped;
}

std::string html_row(const std::vector<std::string>& cells, const char* tag, std::size_t text_columns) {
    std::string html = "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i) {
        html += fmt::format(R"(<{0} class="{1}{2}">{3}</{0}>)", tag, i < text_columns ? "text" : "",
                            cells[i] == "worse" ? " failed" : "", escape_markup(cells[i]));
    }
    return html + "</tr>\n";
}

}  // namespace

std::string escape_markup(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text)) {
        escaped += std::string_view{"<>&\"'"}.find(c) != std::string_view::npos ? fmt::format("&#{};", int{c})
                                                                                : std::string{c};
    }
    return escaped;
}

std::string TableReport::text() const {
    std::string text = title + '\n';
    for (const Part& part : parts)
        text += fmt::format("\n{}\n\n{}", part.heading, part.table.text(part.text_columns));
    return printable(text + '\n' + join(remarks, "\n") + '\n');
}

std::string TableReport::markdown() const {
    std::string text = "## " + escape_markdown(title) + '\n';
    for (const Part& part : parts) {
        text += "\n### " + escape_markdown(part.heading) + "\n\n";
        for (const std::vector<std::string>& row : part.table.rows) {
            for (const std::string& cell : row)
                text += "| " + (cell == "worse" ? "**worse**" : escape_markdown(cell)) + ' ';
            text += "|\n";
            if (&row != part.table.rows.data()) continue;
            for (std::size_t i = 0; i < row.size(); ++i) text += i < part.text_columns ? "|---" : "|--:";
            text += "|\n";
        }
    }
    for (const std::string& remark : remarks) text += '\n' + escape_markdown(remark) + '\n';
    return text;
}

std::string TableReport::page() const {
    std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}</style>
<main>
<h1>{0}</h1>
)",
                                   escape_markup(title), find_embedded("dashboards/report/page.css").value());
    for (const std::string& remark : remarks) html += "<p>" + escape_markup(remark) + "</p>\n";
    for (const Part& part : parts) {
        const std::string link =
            part.link.empty() ? "" : fmt::format(R"( <a href="{}">plots</a>)", escape_markup(part.link));
        html += fmt::format(R"(<section class="card"><h3>{}{}</h3><table><thead>{}</thead><tbody>)",
                            escape_markup(part.heading), link,
                            html_row(part.table.rows[0], "th", part.text_columns));
        for (std::size_t row = 1; row < part.table.rows.size(); ++row)
            html += html_row(part.table.rows[row], "td", part.text_columns);
        html += "</tbody></table></section>\n";
    }
    return html + "</main>\n</html>\n";
}

}  // namespace pcclab
