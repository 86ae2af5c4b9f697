// A conclusion in a few tables, for the terminal, a pull request and a page alike.
#pragma once

#include <string>
#include <vector>

#include "system/table.hpp"

namespace pcclab {

struct Digest {
    struct Part {
        std::string heading;
        Table table;
        /// How many columns are flush left.
        std::size_t text_columns = 1;
        /// A page beside this one that has more.
        std::string link;
    };

    std::string text() const;
    std::string markdown() const;
    /// It needs no other file and runs no script.
    std::string page() const;

    std::string title;
    std::vector<Part> parts;
    std::vector<std::string> remarks;
};

/// For XML and HTML, in an element or an attribute.
std::string escape_markup(std::string_view text);

}  // namespace pcclab
