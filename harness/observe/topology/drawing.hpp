#pragma once

#include "topology/wiring.hpp"

namespace pcclab {

/// SVG, for a light or a dark page. Layers lie one above another; a fabric with links within a layer is drawn
/// in rings.
std::string draw_topology(const fabric::Wiring& wiring);

}  // namespace pcclab
