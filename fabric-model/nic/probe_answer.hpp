// What a receiving NIC makes of a probe's body.
#pragma once

#include "link/probe_store.hpp"

namespace pcclab::fabric {

/// With no notification point: the hop with the deepest queue, or the last among equals.
cores::ProbeAnswer deepest_hop(const ProbeBody& body);

/// The probe as a notification point reads it: Ethernet, IPv4 and UDP, then the time at which it left or IFA
/// 2's metadata. docs/interface.md has the layout.
std::vector<std::uint8_t> probe_bytes(const Packet& probe, const ProbeBody& body);

}  // namespace pcclab::fabric
