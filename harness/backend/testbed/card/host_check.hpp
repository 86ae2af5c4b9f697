// Whether a host is fit for a run, and what to fix.
#pragma once

#include "results/json.hpp"
#include "scenario/testbed_choice.hpp"

namespace pcclab {

/// This host, for traffic of one priority: `host`, `locked_memory_bytes`, `ports[]`, `problems[]` and
/// `notes[]`. With `devices`, it looks at those only. Throws InputError if there is no device.
Json check_this_host(const std::vector<std::string>& devices, std::uint32_t priority);

/// One of those, for a terminal.
std::string host_check_text(const Json& host);

}  // namespace pcclab
