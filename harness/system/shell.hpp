// Text for a POSIX shell, in which a user's words stay words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pcclab {

/// In quotes, unless it needs none.
std::string shell_word(std::string_view text);
std::string shell_line(const std::vector<std::string>& words);

}  // namespace pcclab
