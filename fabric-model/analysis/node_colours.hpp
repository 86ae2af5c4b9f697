// Tells nodes and fabrics apart by their wiring alone, whatever their numbering.
#pragma once

#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// Colours the nodes by colour refinement. Nodes that a symmetry of the graph maps to each other get one
/// colour, and others seldom do.
std::vector<std::uint64_t> colour_nodes(const Wiring& wiring);

}  // namespace pcclab::fabric
