// A secret of this user's, by which pcclab knows the files that it has written for them.
#pragma once

#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// Returns the places for the user's cache, of which the first that can be written is to be used. A service
/// or a batch job may have none.
std::vector<fs::path> cache_folders();

inline constexpr std::size_t signature_size = 32;

/// Returns the HMAC of the parts under that secret, which the first call makes. Throws InputError if there is
/// no place to keep it.
std::string signature_of(const PartSource& produce);

}  // namespace pcclab
