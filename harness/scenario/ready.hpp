// The scenarios under traces/, which are compiled into the program and known by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

struct ReadyScenario {
    /// The name is the path under traces/, without the extension: "barre/fig02".
    std::string name;
    std::string about;
    /// The embedded files, all of one folder: the scenario's own, and then those that it names.
    std::vector<std::string_view> files;
};

/// Returns the scenarios in the order of their names.
const std::vector<ReadyScenario>& ready_scenarios();
/// Throws an InputError that suggests the nearest name if there is no such scenario.
const ReadyScenario& ready_scenario(std::string_view name);

/// Returns false if a file has that name too, since the file takes precedence.
bool names_ready_scenario(const std::string& word);

/// Returns the file that the user's word stands for: the word itself, or a ready scenario's copy in the
/// user's cache. Throws InputError if it looks like a mistyped name.
std::string scenario_file(const std::string& word);

/// Works as scenario_file() does where nothing but a scenario will do, so that a folder which is not a result
/// does not hide a ready scenario.
std::string scenario_to_load(const std::string& word);

/// Writes the scenario's files into `folder`, and returns their paths. Throws InputError rather than replace
/// a file that differs.
std::vector<fs::path> copy_out(const ReadyScenario& scenario, const fs::path& folder);

}  // namespace pcclab
