// The error that bad input raises, and the place in the input that it points to.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pcclab {

/// Where an input came from: a file and line, or a command-line option.
struct Origin {
    std::string source;
    std::size_t line = 0;  ///< From 1; 0 when the whole source is meant.

    std::string text() const;
};

/// A problem that the user can mend. Its message reads "file:line: problem; cure".
class InputError : public std::runtime_error {
public:
    InputError(const Origin& origin, std::string_view problem, std::string_view cure);
};

}  // namespace pcclab
