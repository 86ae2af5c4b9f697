// Draws a topology.
#pragma once

#include "topology/wiring.hpp"

namespace pcclab {

/// Returns SVG for a light or a dark page. Layers lie one above another, but a fabric with links within a
/// layer is drawn in rings.
std::string draw_topology(const fabric::Wiring& wiring);

}  // namespace pcclab
