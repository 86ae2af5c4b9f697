// The SHA-256 hash.
#pragma once

#include <string>
#include <string_view>

namespace pcclab {

/// Returns the digest in hexadecimal.
std::string sha256_of(std::string_view bytes);

}  // namespace pcclab
