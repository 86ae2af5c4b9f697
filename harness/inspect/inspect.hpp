// Finds out what a file is, and what pcclab understands of it.
#pragma once

#include <string>

#include "results/json.hpp"

namespace pcclab {

/// Describes a file, a folder, a pattern of trace files or a ready scenario. The result is an object whose
/// first key is "format". Throws InputError, and FirmwareFault if firmware faults as it starts.
/// A `format_name` overrides recognition.
Json inspect(const std::string& name, const std::string& format_name = {});

}  // namespace pcclab
