#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scenario/scenario.hpp"

namespace pcclab {

/// A scenario as the command line gives it. What is empty was not given.
struct ScenarioRequest {
    /// TOML, an HPCC configuration, a result folder, or a ready scenario's name.
    std::string file;
    /// SimAI's files. The workload may be a trace, and the configuration a busbw.yaml.
    std::string workload;
    std::string topology;
    std::string config;
    std::string gpus;

    std::string firmware;
    std::vector<std::string> includes;
    std::vector<std::string> defines;
    /// TOML files whose keys replace the scenario's, and yield to the settings below.
    std::vector<std::string> fragments;
    /// KEY=VALUE
    std::vector<std::string> settings;
    /// The same, from options such as --backend.
    std::vector<std::string> shorthands;
    std::string seed;
    int threads = 0;
    /// Parameters in `settings` may be meant for another firmware of a comparison.
    bool shares_parameters = false;
};

/// Defaults yield to the firmware's preset, that to the file, and that to the command line.
/// Throws InputError, and FirmwareFault if the firmware faults as it starts.
Scenario load_scenario(const ScenarioRequest& request);

}  // namespace pcclab
