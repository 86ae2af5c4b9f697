// Names the [expect] lines that an experiment's runs broke.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "results/json.hpp"

namespace pcclab {

/// Returns a phrase such as "pfc.pauses at most 0" for each line that failed. A run that did not complete is
/// not held to its limits.
std::vector<std::string> broken_limits(const Json& summary);

/// Takes the broken limits of each of several runs. Returns text such as "pfc.pauses at most 0 (15 times)"
/// for each limit, with the one that was broken most often first.
std::string tally_limits(std::span<const std::vector<std::string>> broken);

}  // namespace pcclab
