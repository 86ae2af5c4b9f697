// The options that `run` shares with the commands that are built on it.
#pragma once

#include "cli/command.hpp"
#include "scenario/load.hpp"

namespace pcclab {

struct OutputOptions {
    bool json = false;
    /// Empty for a new folder under results/.
    std::string out;
};

struct ScenarioOptions : OutputOptions {
    ScenarioRequest request;
};

/// What --firmware takes, for its help.
std::string firmware_help();
/// -I and -D.
void add_compiler_options(const Command& command, ScenarioRequest& request);
/// Those that stand for keys of [testbed].
void add_testbed_options(const Command& command, ScenarioRequest& request);
/// Those, and all but the scenario's file and --firmware, of which a command may take one or several.
void add_scenario_options(const Command& command, ScenarioOptions& options);

}  // namespace pcclab
