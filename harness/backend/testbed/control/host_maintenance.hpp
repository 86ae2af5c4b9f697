// Checks the hosts of a testbed, and restores their cards' settings.
//
// Both functions ask each listed host once, over ssh, and return an array with a report for each. A host that
// fails has only `host` and `error`. With an empty list they work on this host, and throw InputError instead.
#pragma once

#include <string>
#include <vector>

#include "formats/host_list.hpp"
#include "results/json.hpp"

namespace pcclab {

/// Each report is that of check_this_host(). A host's own devices override `devices`.
Json check_hosts(const std::vector<ListedHost>& hosts, const std::vector<std::string>& devices,
                 std::uint32_t priority);

/// Each report has `host`, and `restored[]` with a line of text for each setting.
Json restore_hosts(const std::vector<ListedHost>& hosts);

}  // namespace pcclab
