// SimAI's busbw.yaml: the bus bandwidth of each collective in each kind of group.
#pragma once

#include "formats/file_format.hpp"
#include "workload/collective/bus_bandwidths.hpp"

namespace pcclab {

extern const FileFormat busbw_format;

/// Throws InputError.
BusBandwidths read_busbw(const fs::path& path);

}  // namespace pcclab
