// Tells whether two ranks were given the same scenario.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

using ScenarioDigest = std::map<std::string, std::string>;

/// Lists each setting and file, with a hash in place of any long value. It leaves out the name, and the
/// device, port and GID, which may differ by rank.
ScenarioDigest digest_of(const Scenario& scenario);

/// Describes the first difference, as in "seed is 2 there and 1 on rank 0". Returns an empty string if there
/// is none.
std::string digest_difference(const ScenarioDigest& other, const ScenarioDigest& first);

}  // namespace pcclab
