// Loads a scenario from a file, a workload and settings.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scenario/scenario.hpp"

namespace pcclab {

/// A scenario as the command line gives it. What is empty was not given.
struct ScenarioRequest {
    /// This names a TOML file, an HPCC configuration, a result folder, or a ready scenario.
    std::string file;
    /// These name SimAI's files. The workload may be a trace, and the configuration a busbw.yaml.
    std::string workload;
    std::string topology;
    std::string config;
    std::string gpus;
    /// The name of the workload's format, in place of recognising it.
    std::string format;

    std::string firmware;
    std::vector<std::string> includes;
    std::vector<std::string> defines;
    /// TOML files whose keys replace the scenario's, and yield to the settings below.
    std::vector<std::string> fragments;
    /// Each setting is KEY=VALUE.
    std::vector<std::string> settings;
    /// Further settings, which options such as --backend stand for. They are applied last.
    std::vector<std::string> shorthands;
    std::string seed;
    int threads = 0;
    /// In a comparison, a parameter in `settings` may be meant for another firmware, so this one may lack it.
    bool shares_parameters = false;
    /// The run is for several processes, which raises the limit on a job's connections.
    bool is_shared = false;
};

/// Each of these overrides the ones before it: the defaults, the firmware's preset, the configuration, the
/// file, the fragments, the settings, and the other options. Throws InputError, and FirmwareFault if the
/// firmware faults as it starts.
Scenario load_scenario(const ScenarioRequest& request);

/// Returns whether the request has any option that would change its file's scenario.
bool has_changes(const ScenarioRequest& request);

/// Loads a result's scenario with every value that it has stored, and with what `edit` adds to its document.
Scenario load_edited(const ScenarioRequest& request, const std::function<void(Value&)>& edit);

}  // namespace pcclab
