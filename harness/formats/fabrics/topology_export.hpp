// Writes a topology in other tools' formats. The topology must have no relays. The writers that take an
// `origin` throw InputError for what their format cannot express.
#pragma once

#include "support/error.hpp"
#include "topology/wiring.hpp"

namespace pcclab {

/// Numbers the GPUs first, then an NVSwitch for each server, and then the switches.
std::string simai_topology_text(const fabric::Topology& topology, std::string_view gpu_type,
                                const Origin& origin);
/// Leaves out NVLink, which HPCC's format lacks.
std::string hpcc_topology_text(const fabric::Topology& topology, const Origin& origin);
std::string graphviz_text(const fabric::Topology& topology);

}  // namespace pcclab
