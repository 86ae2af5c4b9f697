#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/outline.hpp"

namespace pcclab {

struct Completion {
    /// Whole words, which start with what was typed.
    std::vector<std::string> words;
    /// A file's name would do as well. The shell finds those.
    bool files = false;
};

/// For the last of `words`, which follow the program's name.
Completion complete(const CommandOutline& program, std::span<const std::string> words);

}  // namespace pcclab
