// Telling nodes and fabrics apart by their wiring alone, whatever their numbers.
#pragma once

#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// Colour refinement. Nodes that a symmetry of the graph maps to each other get one colour, and others seldom
/// do.
std::vector<std::uint64_t> colour_nodes(const Wiring& wiring);

}  // namespace pcclab::fabric
