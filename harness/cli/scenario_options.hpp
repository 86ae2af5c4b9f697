// The options that `run` shares with the commands that are built on it.
#pragma once

#include "cli/command.hpp"
#include "scenario/load.hpp"

namespace pcclab {

struct OutputOptions {
    bool json = false;
    /// The result folder. If it is empty, a new one is made under results/.
    std::string out;
};

struct ScenarioOptions : OutputOptions {
    ScenarioRequest request;
};

/// Returns the help text of --firmware.
std::string firmware_help();
/// Adds -I and -D.
void add_compiler_options(const Command& command, ScenarioRequest& request);
/// Adds the options that stand for keys of [testbed].
void add_testbed_options(const Command& command, ScenarioRequest& request);
/// Adds every option that shapes a scenario, including those above. It leaves out the scenario's file and
/// --firmware, since some commands take several.
void add_scenario_options(const Command& command, ScenarioOptions& options);

}  // namespace pcclab
