// Tab completion for bash, zsh and fish.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/outline.hpp"

namespace pcclab {

struct Completion {
    /// The whole words that start with what was typed.
    std::vector<std::string> words;
    /// A file's name would do as well. The shell finds those.
    bool files = false;
};

/// Completes the last of `words`, which are those that follow the program's name.
Completion complete(const CommandOutline& program, std::span<const std::string> words);

}  // namespace pcclab
