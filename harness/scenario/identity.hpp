// Tells whether two runs are the same.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// The hashes of a scenario's input files, by their names.
using FileHashes = std::map<std::string, std::string>;
FileHashes hashes_of(const Scenario& scenario);

/// Returns a hash of this build, the scenario's settings and its files, which is all that a result depends
/// on.
std::string run_identity(const Scenario& scenario, const FileHashes& hashes);
inline std::string run_identity(const Scenario& scenario) {
    return run_identity(scenario, hashes_of(scenario));
}

}  // namespace pcclab
