// A table of text for a terminal.
#pragma once

#include <string>
#include <vector>

namespace pcclab {

/// The first row is the heading.
struct Table {
    /// Lays the cells out in columns. The first `left` columns are aligned left, and the others right.
    std::string text(std::size_t left = 1) const;

    std::vector<std::vector<std::string>> rows;
};

}  // namespace pcclab
