// Divides a fabric's devices among the processes of a run.
#pragma once

#include <vector>

#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// Returns the process of each server, and then of each switch. Each process has a run of successive servers,
/// since jobs put neighbouring ranks there, and the runs are in the order of the processes.
std::vector<std::uint32_t> partition_devices(const Wiring& wiring, std::uint32_t processes);

}  // namespace pcclab::fabric
