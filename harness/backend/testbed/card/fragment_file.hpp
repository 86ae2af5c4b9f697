// The scenario fragments that `testbed snapshot` and `testbed calibrate` write.
#pragma once

#include <string>
#include <vector>

#include "document/value.hpp"
#include "system/files.hpp"

namespace pcclab {

/// Returns the fragment as TOML, with `remarks` as comments above it.
std::string fragment_file_text(const Value& fragment, const std::vector<std::string>& remarks);

/// Throws InputError unless `file` can be written, and is absent or holds such a text.
void check_fragment_file(const fs::path& file);

}  // namespace pcclab
