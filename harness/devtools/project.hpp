// Folders of firmware that pcclab writes for an author. Each function throws InputError unless `folder` is
// absent or empty, and returns the files' names.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// A small algorithm, a scenario and a unit test. Its Makefile calls `program`.
std::vector<std::string> write_starter(const fs::path& folder, const fs::path& program);

/// The sources of `source` and their headers, laid out as a DOCA PCC project has them. `choice` is that
/// firmware with its preset's parameters.
std::vector<std::string> write_export(const fs::path& folder, const FirmwareRequest& source,
                                      const FirmwareChoice& choice);

}  // namespace pcclab
