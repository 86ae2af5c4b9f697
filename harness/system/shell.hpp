// Quoting for a POSIX shell, so that it never expands or runs a user's text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pcclab {

/// Puts the text in quotes, unless it needs none.
std::string shell_word(std::string_view text);
std::string shell_line(const std::vector<std::string>& words);

}  // namespace pcclab
