// Checks which hosts can reach which, and adds relays to hosts that must forward for others.
#pragma once

#include <optional>

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// Returns two hosts of which the first cannot reach the second, even if every host and NVLink forwards.
std::optional<std::pair<HostId, HostId>> find_separated(const Topology& topology);

/// Returns whether some two servers have neither a link nor a path through switches between them, or a host
/// has a one-way link.
bool needs_relays(const Topology& topology);

/// Returns the fabric with a relay, which is an ordinary switch, inside each host that has several links or a
/// one-way one. The cables end at the relay. For each cable, the host has a link to the relay with that
/// cable's rate and with `delay`.
Topology with_relays(Topology topology, Time delay);

}  // namespace pcclab::fabric
