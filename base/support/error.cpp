#include "support/error.hpp"

#include <fmt/core.h>

namespace pcclab {

std::string Origin::text() const {
    return line == 0 ? source : fmt::format("{}:{}", source, line);
}

InputError::InputError(const Origin& origin, std::string_view problem, std::string_view cure)
    : std::runtime_error(
          fmt::format("{}{}{}; {}", origin.text(), origin.source.empty() ? "" : ": ", problem, cure)) {}

}  // namespace pcclab
