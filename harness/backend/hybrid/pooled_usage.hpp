// Carries what one collective adds to the counters of its links over to another's links.
//
// Queues stand where links are overloaded, and like collectives have those in different places. So links are
// pooled by their place in the fabric's tiers, and by their level of overload. A calm link is taken to
// add the same for each byte as its pool did, and an overloaded one in proportion to its overload. The
// CNPs go with the marks.
#pragma once

#include "backend/hybrid/usage.hpp"

namespace pcclab {

/// Returns the usage with a row for each pool, in place of each of the links of `use`.
Usage pool_links(const Usage& usage, const LinkUse& use);

/// Returns the usage for each byte of traffic whose links have these overloads, from a pooled one.
Usage spread_over_links(const Usage& pooled_per_byte, const LinkUse& use, std::span<const float> overloads);

}  // namespace pcclab
