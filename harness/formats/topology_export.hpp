// A topology without relays, as other tools read it. The first two throw InputError for what their format
// cannot say.
#pragma once

#include "support/error.hpp"
#include "topology/wiring.hpp"

namespace pcclab {

/// GPUs, then an NVSwitch for each server, then the switches.
std::string simai_topology_text(const fabric::Topology& topology, std::string_view gpu_type,
                                const Origin& origin);
/// It has no NVLink.
std::string hpcc_topology_text(const fabric::Topology& topology, const Origin& origin);
std::string graphviz_text(const fabric::Topology& topology);

}  // namespace pcclab
