#pragma once

#include <string>
#include <vector>

namespace pcclab {

/// Cells of text. The first row is the heading.
struct Table {
    /// In columns for a terminal: the first `left` of them flush left, the others flush right.
    std::string text(std::size_t left = 1) const;

    std::vector<std::vector<std::string>> rows;
};

}  // namespace pcclab
