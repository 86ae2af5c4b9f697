#pragma once

#include <string>

#include "cli/outline.hpp"

namespace pcclab {

/// pcclab(1), in roff.
std::string manual_page(const CommandOutline& program);

}  // namespace pcclab
