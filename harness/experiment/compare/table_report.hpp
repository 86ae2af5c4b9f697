// A report of a few tables, which can be written for the terminal, as Markdown or as a page.
#pragma once

#include <string>
#include <vector>

#include "system/table.hpp"

namespace pcclab {

struct TableReport {
    struct Part {
        std::string heading;
        Table table;
        /// How many columns are flush left.
        std::size_t text_columns = 1;
        /// The relative path of a page with this table's plots, if there is one.
        std::string link;
    };

    std::string text() const;
    std::string markdown() const;
    /// Returns HTML that needs no other file and runs no script.
    std::string page() const;

    std::string title;
    std::vector<Part> parts;
    std::vector<std::string> remarks;
};

/// Makes text safe in an element or an attribute of XML or HTML.
std::string escape_markup(std::string_view text);

}  // namespace pcclab
