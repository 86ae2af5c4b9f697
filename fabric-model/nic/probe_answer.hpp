// What a receiving NIC makes of a probe's body.
#pragma once

#include "link/probe_body.hpp"

namespace pcclab::fabric {

/// Answers for a NIC with no notification point. It reports the hop with the deepest queue, or the last among
/// equals.
cores::ProbeAnswer deepest_hop(const ProbeBody& body);

/// Lays out the probe as a notification point reads it: Ethernet, IPv4 and UDP, then the time at which it
/// left or IFA 2's metadata. docs/firmware/interface.md has the layout.
std::vector<std::uint8_t> probe_bytes(const Packet& probe, const ProbeBody& body);

}  // namespace pcclab::fabric
