// How much memory the system has left for this process.
#pragma once

#include <filesystem>
#include <optional>

#include "units/units.hpp"

namespace pcclab {

/// Returns what this process can still take: the least that the machine, its control groups and its own
/// limits allow. Returns nothing if the system does not say. `root` holds proc/ and sys/.
std::optional<Bytes> available_memory(const std::filesystem::path& root = "/");

/// Gives the memory that has been freed back to the system, so that it does not count beside what comes next.
void return_free_memory();

/// Asks for huge pages under the part of a large heap that is new since the last call. It costs little if
/// none is, and does nothing before Linux 6.1.
void put_heap_on_huge_pages();

}  // namespace pcclab
