#include "system/shell.hpp"

#include <algorithm>

namespace pcclab {

std::string shell_word(std::string_view text) {
    const auto is_plain = [](unsigned char c) {
        return (c < 0x80 && std::isalnum(c) != 0) ||
               std::string_view{"_-./=:,+@%"}.find(static_cast<char>(c)) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string{text};
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? std::string{R"('\'')"} : std::string{c};
    return word + '\'';
}

std::string shell_line(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
    return line;
}

}  // namespace pcclab
