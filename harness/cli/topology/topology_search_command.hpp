// The `topology search` command.
#pragma once

#include "cli/command.hpp"

namespace pcclab {

void add_prices_option(const Command& command, std::string& file);
void add_topology_search_command(const Command& topology);

}  // namespace pcclab
