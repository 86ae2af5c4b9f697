#pragma once

#include <string>
#include <string_view>

namespace pcclab {

/// In hexadecimal.
std::string sha256_of(std::string_view bytes);

}  // namespace pcclab
