#pragma once

#include <filesystem>
#include <optional>

#include "units/units.hpp"

namespace pcclab {

/// What this process can still take: the least that the machine, its control groups and its own limit allow.
/// Nothing if the system does not say. `root` holds proc/ and sys/.
std::optional<Bytes> available_memory(const std::filesystem::path& root = "/");

/// From now on, large blocks go back to the system when they are freed. Left alone, glibc soon keeps them,
/// and thousands of growing tables leave holes that add up to 6% to a run's peak.
void return_large_blocks();

}  // namespace pcclab
