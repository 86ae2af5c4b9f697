// SimAI's busbw.yaml, which is not YAML: the bus bandwidth of each collective in each kind of group.
#pragma once

#include "system/files.hpp"
#include "workload/collective/bus_bandwidths.hpp"

namespace pcclab {

BusBandwidths read_busbw(const fs::path& path);

}  // namespace pcclab
