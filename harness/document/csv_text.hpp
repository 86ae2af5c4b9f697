// Writing users' text into a CSV file.
#pragma once

#include <string>

namespace pcclab {

/// Returns a cell that stays text: a spreadsheet would run one that starts like a formula, even in quotes.
inline std::string csv_text(const std::string& text) {
    const bool looks_like_formula = text.find_first_of("=+-@\t\r\n") == 0;
    if (!looks_like_formula && text.find_first_of(",;\"\r\n\t") == std::string::npos) return text;
    std::string cell = looks_like_formula ? "\"'" : "\"";
    for (const char c : text) cell += c == '"' ? std::string{"\"\""} : std::string{c};
    return cell + '"';
}

}  // namespace pcclab
