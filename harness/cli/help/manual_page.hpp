// The manual page, which is made from the declared commands and options.
#pragma once

#include <string>

#include "cli/outline.hpp"

namespace pcclab {

/// Returns pcclab(1), in roff.
std::string manual_page(const CommandOutline& program);

}  // namespace pcclab
