// Chooses the hosts of a staged rollout by their share of the fabric's NICs, as in hosts = "50%".
#pragma once

#include <optional>
#include <vector>

#include "document/section.hpp"
#include "topology/topology.hpp"

namespace pcclab {

/// Reads "50%", or "25%-50%" for what the second share adds to the first. Returns the hosts that own the
/// chosen NICs, in rising order, or nothing if the key is absent or has no percent sign. Throws InputError.
///
/// A share takes whole servers, as far as it can, and spreads them evenly over the fabric. Each share holds
/// every smaller one.
std::optional<std::vector<fabric::HostId>> find_host_share(Section& keys, std::string_view key,
                                                           const fabric::Topology& topology);

/// Reads a share, or else a list of hosts.
std::optional<std::vector<fabric::HostId>> find_firmware_hosts(Section& keys, std::string_view key,
                                                               const fabric::Topology& topology);

}  // namespace pcclab
