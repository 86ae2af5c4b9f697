// Who can reach whom, and hosts that forward for others.
#pragma once

#include <optional>

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// Two hosts such that the first cannot reach the second, even if every host and NVLink passed packets on.
std::optional<std::pair<HostId, HostId>> find_separated(const Topology& topology);

/// Some two servers have neither a link nor a way through switches between them, or a host has a one-way
/// link.
bool needs_relays(const Topology& topology);

/// The same fabric, with an ordinary switch inside each host that has several links or a one-way one. The
/// cables end at that switch, and the host has a link to it for each, as fast as the cable and `delay` long.
Topology with_relays(Topology topology, Time delay);

}  // namespace pcclab::fabric
