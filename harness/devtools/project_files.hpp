// The files that pcclab writes for a firmware author. A function that takes a `folder` throws InputError
// unless it is absent or empty, and returns the names of the files that it wrote there.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// Writes a small algorithm, a scenario and a unit test. The Makefile calls `program`.
std::vector<std::string> write_starter(const fs::path& folder, const fs::path& program,
                                       bool has_window = false);

/// Writes the sources of `source` and their headers, laid out as a DOCA PCC project has them. `choice` is
/// that firmware with its preset's parameters.
std::vector<std::string> write_export(const fs::path& folder, const FirmwareRequest& source,
                                      const FirmwareChoice& choice);

}  // namespace pcclab
