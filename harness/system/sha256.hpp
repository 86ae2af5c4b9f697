// The SHA-256 hash.
#pragma once

#include <string>
#include <string_view>
#include "system/files.hpp"

namespace pcclab {

/// Returns the digest in hexadecimal.
std::string sha256_of(std::string_view bytes);
std::string sha256_of_file(const fs::path& file);

}  // namespace pcclab
