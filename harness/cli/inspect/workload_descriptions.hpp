#pragma once

#include "formats/detect.hpp"
#include "results/json.hpp"

namespace pcclab {

/// A workload, a trace, or one of the files that go with them. For a trace, `path` may be a folder or a
/// pattern.
Json describe_workload_file(const fs::path& path, Format format);

}  // namespace pcclab
