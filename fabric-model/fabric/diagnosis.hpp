// Explains why a run has stalled.
#pragma once

#include <string>
#include <vector>

#include "fabric/fabric.hpp"

namespace pcclab::fabric {

/// Finds what keeps data from moving: a cycle of pauses, a pause storm, a host that cannot be reached, or a
/// flow that the firmware has left at a rate near zero. Returns a sentence for each, and none if the fabric
/// is not at fault.
std::vector<std::string> diagnose_stall(const Fabric& fabric);

}  // namespace pcclab::fabric
