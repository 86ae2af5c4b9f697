// The scenarios under traces/, which are compiled into the program and known by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

struct ReadyScenario {
    /// Its path under traces/, less the extension: "barre/fig02".
    std::string name;
    std::string about;
    /// Embedded files of one folder: its own, and then those that it names.
    std::vector<std::string_view> files;
};

/// In the order of their names.
const std::vector<ReadyScenario>& ready_scenarios();
/// Throws InputError, with the nearest name.
const ReadyScenario& ready_scenario(std::string_view name);

/// False if a file has that name too, since the file wins.
bool names_ready_scenario(const std::string& word);

/// The file that the user's word stands for: itself, or a ready scenario's copy in the user's cache.
/// Throws InputError if it looks like a mistyped name.
std::string scenario_file(const std::string& word);

/// Writes its files into `folder`, and returns their paths. Throws InputError rather than change one.
std::vector<fs::path> copy_out(const ReadyScenario& scenario, const fs::path& folder);

}  // namespace pcclab
