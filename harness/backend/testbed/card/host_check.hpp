// Checks whether a host is fit for a run, and says what to fix.
#pragma once

#include "backend/testbed/common/testbed_choice.hpp"
#include "results/json.hpp"

namespace pcclab {

/// Checks this host for traffic of one priority. The result has `host`, `locked_memory_bytes`, `ports[]`,
/// `problems[]` and `notes[]`. An empty `devices` means all of them. Throws InputError if there is no device.
Json check_this_host(const std::vector<std::string>& devices, std::uint32_t priority);

/// Formats a result of check_this_host() for a terminal.
std::string host_check_text(const Json& host);

}  // namespace pcclab
